package pool_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds/pool"
)

func TestReadPorts(t *testing.T) {
	const notNumber = ", which is not a number; write one from 1 to 65535"
	declared := []v1alpha1.PoolPort{
		{Name: "query", FromConfig: "port", Port: 9030}, {Name: "http", Port: 80}, {Name: "dns", Port: 53, Protocol: corev1.ProtocolUDP},
	}
	for file, want := range map[string]string{
		"port=9031":                              "9031",
		"\ufeffport=9031\r\n":                    "9031",
		"a=b\rport=9031\r":                       "9031",
		"\t port \t:\t 9031 \t\n":                "9031",
		"port 9031":                              "9031",
		"port\u00a0=\u00a09031\u00a0":            "9031",
		"port=1\nport=9031":                      "9031",
		"port=90\\\r\n  31\r\n":                  "9031",
		"opts=a \\\r\n port=1\r\nport=9031":      "9031",
		"=====\n[fe]\nport=9031\ndir=C:\\":       "9031",
		"# caf\xe9\nport=9031":                   "9031",
		"\xff\xfep\x00o\x00r\x00t\x00=\x007\x00": "7",
		"port=53":                                "53",
		"":                                       "9030",
		"#port=1\n! port=2\nport2=3\nPort=4":     "9030",
		"opts=a \\\r\n port=1":                   "9030",
		"home=${home}\nopen=${":                  "9030",

		"port=":                          `port is ""` + notNumber,
		"port=${other}\nother=1":         `port is "${other}"` + notNumber,
		`port="9031"`:                    `port is "\"9031\"", which is not a number; remove the quotes`,
		"port=9031 # sql":                `port is "9031 # sql", which is not a number; put the comment on a line of its own`,
		"port=0":                         "port is 0, which is out of range; write a number from 1 to 65535",
		"port=65536":                     "port is 65536, which is out of range; write a number from 1 to 65535",
		"port=4294976327":                "port is 4294976327, which is out of range; write a number from 1 to 65535",
		"port=80":                        "port and the port http are both 80; change one of them",
		"p\x00o\x00r\x00t\x00=\x007\x00": "it is not text; save it as UTF-8",
		"a=b\ndir=C:\\users":             `it cannot be read (properties: Line 2: invalid unicode literal); write a backslash as \\`,
	} {
		ports, err := pool.ReadPorts(declared, []byte(file))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(ports[0].Port)
		}
		if got != want {
			t.Errorf("file %q: got %s, want %s", file, got, want)
		}
	}
	if declared[0].Port != 9030 {
		t.Errorf("the declared port has become %d", declared[0].Port)
	}
}

func TestPortWithNeitherKeyNorNumber(t *testing.T) {
	_, err := pool.ReadPorts([]v1alpha1.PoolPort{{Name: "query", FromConfig: "port"}}, nil)
	if want := "port is not set; set it, or give the port query a number"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
