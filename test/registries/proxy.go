// Package registries runs container registries on loopback for tests, and keeps the tests from reaching any other.
//
// Importing it points HTTPS_PROXY at a proxy that connects only to these registries. Sluice then looks up no name and dials no
// address of its own accord, in this process or in one that it starts.
package registries

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
)

// Outside is the environment from before the proxy was set, for tools that download modules and programs.
var Outside = os.Environ()

// routes has the loopback address of each registry, by its host and port.
var routes sync.Map

func init() {
	proxy := httptest.NewServer(http.HandlerFunc(tunnel))
	for name, value := range map[string]string{"HTTPS_PROXY": proxy.URL, "https_proxy": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
}

func tunnel(w http.ResponseWriter, r *http.Request) {
	address, ok := routes.Load(r.Host)
	if !ok {
		http.Error(w, "tests reach no registry but their own", http.StatusForbidden)
		return
	}
	server, err := net.Dial("tcp", address.(string))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	_, _ = io.Copy(client, server)
}
