package logs

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"

	"github.com/google/go-cmp/cmp"
)

func repeated(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"\n", i)
	}
	return b.String()
}

func noise(n int) string {
	random, raw := rand.New(rand.NewPCG(1, 2)), make([]byte, n)
	for i := range raw {
		raw[i] = byte(random.UintN(256))
	}
	return string(raw)
}

var (
	served = repeated("2027-01-04T10:00:00Z INFO served request %d", 400)
	flags  = repeated("  -flag%d string\n    \tthe error log's path; it is required, and must not be invalid", 300)
)

func TestTheExcerptHasTheCause(t *testing.T) {
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"a shell's complaint": {"sh: TOKEN: must be set\n", []string{"sh: TOKEN: must be set"}},
		"a waiting loop":      {strings.Repeat("waiting for job migrate\n", 99), []string{"waiting for job migrate"}},
		"no final line break": {"one\r\ntwo", []string{"one", "two"}},
		"nothing":             {"\n\n", nil},
		"a Go panic": {
			served + "panic: runtime error: invalid memory address or nil pointer dereference\n" +
				"[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x47]\n\ngoroutine 1 [running]:\nmain.guard()\n\t/src/guard.go:1\n" +
				"panic({0x4a, 0x5b})\n" +
				"\t/usr/local/go/src/runtime/panic.go:787 +0x132\nmain.(*store).open(0x0)\n\t/src/store.go:41 +0x1d\n" +
				repeated("\ngoroutine %d [IO wait]:\nnet/http.(*conn).serve(0xc000, {0x1, 0x2})\n\t/src/error.go:1 +0x1", 200) + "exit status 2\n",
			[]string{"panic: runtime error: invalid memory address or nil pointer dereference", "/src/store.go:41 +0x1d"},
		},
		"a Java trace": {
			served + "Exception in thread \"main\" java.lang.IllegalStateException: Failed to start\n" +
				repeated("\tat com.shop.ErrorHandler.run(Main.java:%d)", 90) + "Caused by: com.shop.PoolException: no pool\n\t... 12 more\n" +
				"Caused by: java.net.UnknownHostException: db-primary\n" + repeated("\tat java.base/Socket.connect(Socket.java:%d)", 40) +
				"\t... 57 more\n",
			[]string{
				`Exception in thread "main" java.lang.IllegalStateException: Failed to start`, "Caused by: com.shop.PoolException: no pool",
				"Caused by: java.net.UnknownHostException: db-primary",
			},
		},
		"Spring's report": {
			served + "***************************\nAPPLICATION FAILED TO START\n***************************\n\nDescription:\n\n" +
				"Web server failed to start. Port 8080 was already in use.\n\nAction:\n\nIdentify and stop the process that listens there.\n",
			[]string{
				"2027-01-04T10:00:00Z INFO served request 399", "Web server failed to start. Port 8080 was already in use.",
				"Identify and stop the process that listens there.",
			},
		},
		"a Python trace": {
			"Traceback (most recent call last):\n  File \"/app/main.py\", line 3, in <module>\n    url = os.environ[\"DB_URL\"]\n" +
				"          ~~~~~~~~~~^^^^^^^^^^\nKeyError: 'DB_URL'\n",
			[]string{`File "/app/main.py", line 3, in <module>`, "KeyError: 'DB_URL'"},
		},
		"a Node.js trace": {
			"node:internal/modules/cjs/loader:1228\n  throw err;\n  ^\n\nError: Cannot find module '/app/server.js'\n" +
				repeated("    at Module._load (node:internal/modules/cjs/loader:%d:27)", 9) + "  code: 'MODULE_NOT_FOUND',\n}\n\nNode.js v20.1.0\n",
			[]string{"Error: Cannot find module '/app/server.js'"},
		},
		"an error above a usage text": {
			"flag provided but not defined: -listen\nUsage of /app:\n" + flags, []string{"flag provided but not defined: -listen"},
		},
		"a usage text in prose": {
			"httpd: invalid option -- 'Z'\nBusyBox v1.37.0 multi-call binary.\n\nUsage: httpd [-ifv[v]] [-c CONFFILE]\nor httpd -d/-e STRING\n\n" +
				"Listen for requests. It fails if the port is in use\n\n" + repeated("-p%d PORT   Bind to it, or fail with an error", 40),
			[]string{"httpd: invalid option -- 'Z'", "BusyBox v1.37.0 multi-call binary."},
		},
		"an error below a usage text": {
			"usage: app [-h] --db DB\n           [--port PORT]\napp: error: the following arguments are required: --db\n",
			[]string{"app: error: the following arguments are required: --db"},
		},
		"a cause above npm's report": {
			"Missing the variable KEY\nnpm ERR! code ELIFECYCLE\nnpm ERR! shop@1.0.0 start: `node .`\nnpm ERR! Exit status 1\nnpm ERR! \n" +
				"npm ERR! Failed at the shop@1.0.0 start script.\nnpm ERR! A complete log of this run can be found in:\nnpm ERR!     /root/a.log\n",
			[]string{"Missing the variable KEY"},
		},
		"a sentence that goes on": {
			"Error: the database is empty.\n       You must specify a password.\n\n       See the manual for more.\n",
			[]string{"Error: the database is empty.", "You must specify a password."},
		},
		"a usage text alone": {"Usage: app [flags]\n" + flags, []string{"Usage: app [flags]", "-flag0 string"}},
		"JSON": {
			repeated(`{"level":"info","ts":%d,"msg":"no error so far"}`, 50) +
				`{"level":"error","ts":1,"stacktrace":"` + strings.Repeat(`main.run\n\t/src/main.go:1\n`, 60) +
				`","msg":"cannot load","error":"open /etc/app.yaml: no such file","try":3}` + "\n" +
				repeated(`{"level":"info","ts":%d,"msg":"stopping"}`, 40),
			[]string{"error: cannot load: open /etc/app.yaml: no such file try=3", "info: stopping"},
		},
		"a cause before a long shutdown": {
			served + "2027-01-04T10:00:01Z FATAL the licence has expired\n" + repeated("2027-01-04T10:00:01Z INFO closed worker %d", 150),
			[]string{"2027-01-04T10:00:01Z FATAL the licence has expired", "2027-01-04T10:00:01Z INFO closed worker 149"},
		},
		"an old error is another matter": {
			"ERROR a client hung up\n" + repeated("INFO request %d", 100) + "ERROR the disk is full\n",
			[]string{"INFO request 99", "ERROR the disk is full"},
		},
		"colours and escapes": {"\x1b[31mError:\x1b[0m bad \x1b[2Jname\u202e\n", []string{`Error: bad \x1b[2Jname\u202e`}},
		"binary output":       {noise(1 << 20), []string{"(binary output)"}},
		"an error after binary output": {
			noise(1<<16) + "\x00cannot open /data/db: permission denied\n", []string{"cannot open /data/db: permission denied"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Excerpt(strings.NewReader(c.log))
			if diff := cmp.Diff(c.want, got); diff != "" && len(c.want)+len(got) > 0 || err != nil {
				t.Errorf("%v (-want +got):\n%s", err, diff)
			}
		})
	}
}

// endless gives a text again and again.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(to []byte) (int, error) {
	n := copy(to, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestAHugeLogGivesAShortExcerpt(t *testing.T) {
	for name, text := range map[string]string{"many lines": served, "one line": strings.Repeat("x", 1<<16)} {
		log := io.MultiReader(io.LimitReader(&endless{text: text}, 100<<20), strings.NewReader(" fatal: out of disk space\n"))
		got, err := Excerpt(log)
		if all := strings.Join(got, "\n"); err != nil || !strings.Contains(all, "fatal: out of disk space") || len(all) > 1000 {
			t.Errorf("%s: got %q and %v", name, got, err)
		}
	}
}

func TestWhatWasReadBeforeAnErrorIsQuoted(t *testing.T) {
	broken := errors.New("the connection broke")
	got, err := Excerpt(io.MultiReader(strings.NewReader("error: no config\n"), iotest.ErrReader(broken)))
	if !errors.Is(err, broken) || !slices.Equal(got, []string{"error: no config"}) {
		t.Errorf("got %q and %v", got, err)
	}
}

func FuzzAnExcerptIsBoundedAndPrintable(f *testing.F) {
	for _, seed := range []string{noise(9000), "Usage:\n" + flags, `{"msg":"a\u001b[2J\nb:\n c","error":{"message":1}}`, "x:\n\n\ny\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, log string) {
		got, _ := Excerpt(strings.NewReader(log))
		if len(got) > mostQuoted || slices.ContainsFunc(got, func(line string) bool {
			return len(line) > 2*longestQuote || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) })
		}) {
			t.Errorf("got %q", got)
		}
	})
}
