package main

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/qualm/qualm/bridge/testenv"
)

var update = flag.Bool("update", false, "rewrite expected output and generated pages")

// TestMain puts the test binary on the PATH as qualm, so that tests run the real program.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"qualm": main, "serve-nothing": serveNothing})
}

const samples = "../../exporter/formats/testdata"

// TestScripts runs testdata/script. Beside testscript's own commands there are:
//
//	ready                      wait until the server at $QUALM_URL is ready
//	http STATUS METHOD PATH [BODY [HEADER:VALUE...]]   call it; the answer is stdout
//	eventually PATH TEXT       wait until a GET of it has the text
//
// Start a server with `exec qualm serve --web.listen-address $ADDRESS &`.
func TestScripts(t *testing.T) {
	params := scriptParams(t)
	params.Dir = "testdata/script"
	testscript.Run(t, params)
}

func scriptParams(t *testing.T) testscript.Params {
	return testscript.Params{
		UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			address := testenv.FreeAddress(t)
			dir, err := filepath.Abs(samples)
			env.Vars = append(env.Vars, "ADDRESS="+address, "QUALM_URL=http://"+address, "SAMPLES="+dir)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"ready":      func(ts *testscript.TestScript, _ bool, _ []string) { eventually(ts, "/-/ready", "is ready") },
			"eventually": func(ts *testscript.TestScript, _ bool, args []string) { eventually(ts, args[0], args[1]) },
			"http":       httpCommand,
		},
	}
}

func eventually(ts *testscript.TestScript, path, text string) {
	var body string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		_, body, _ = fetch(http.MethodGet, ts.Getenv("QUALM_URL")+path, "")
		if strings.Contains(body, text) {
			return
		}
	}
	ts.Fatalf("%s never had %q; it has:\n%s", path, text, body)
}

func httpCommand(ts *testscript.TestScript, _ bool, args []string) {
	args = append(args, make([]string, max(0, 4-len(args)))...)
	status, body, err := fetch(args[1], ts.Getenv("QUALM_URL")+args[2], args[3], args[4:]...)
	ts.Check(err)
	fmt.Fprint(ts.Stdout(), body)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("got status %d, want %s", status, args[0])
	}
}

func fetch(method, url, body string, headers ...string) (int, string, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Set(name, value)
		if name == "Host" {
			request.Host = value
		}
	}
	request.Close = true // the server may be killed before the next call
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return response.StatusCode, string(answer), err
}
