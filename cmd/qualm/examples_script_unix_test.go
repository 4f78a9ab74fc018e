//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/qualm/qualm/bridge/testenv"
)

// examples is a page while its script runs.
type examples struct {
	text   string
	blocks []*block
	t      testing.TB
	moves  []string
}

// exampleParams gives a script the commands of TestScripts, $CLONE, $OTHER_ADDRESS, and these, in which START is how a block's code begins:
//
//	example START [THEN]   run the block, and then more commands in its shell; compare any output that the page shows
//	save START FILE        write the block to a file
//	query START VALUE      wait until Prometheus gives the value for the block, or for code within the text
//	move OLD NEW           replace a text in later blocks; qualm's usual addresses are $ADDRESS already
//	need PROGRAM...        skip without them
//	start NAME [CONFIG]    start redis, pushgateway, webhook or prometheus, and set $NAME_URL
func exampleParams(t *testing.T, script string, e *examples) testscript.Params {
	params := scriptParams(t)
	params.Files = []string{script}
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		e.t = env.T().(testing.TB)
		testenv.Program(e.t, "curl")
		env.Defer(func() { killServers(env.WorkDir) })
		clone, err := filepath.Abs(root)
		if err != nil {
			return err
		}
		// Go needs the caller's settings and caches. qualm must not see the caller's server or pull request.
		env.Vars = append(slices.DeleteFunc(os.Environ(), regexp.MustCompile(`^(QUALM|GITHUB|CI)_`).MatchString), env.Vars...)
		env.Vars = append(env.Vars, "OTHER_ADDRESS="+testenv.FreeAddress(t), "HOME="+os.Getenv("HOME"), "CLONE="+clone, "GOBIN="+env.WorkDir+"/bin", "PATH="+env.WorkDir+"/bin:"+env.Getenv("PATH"))
		return setUp(env)
	}
	for name, command := range map[string]func(*testscript.TestScript, []string){
		"save": e.save, "query": e.query, "move": e.move, "need": e.need, "start": e.start,
	} {
		params.Cmds[name] = func(ts *testscript.TestScript, _ bool, args []string) { command(ts, args) }
	}
	params.Cmds["example"] = e.run
	return params
}

// killServers ends those that shell.sh has started.
func killServers(work string) {
	pids, _ := os.ReadFile(filepath.Join(work, "servers.pid")) // most pages start none
	for word := range strings.FieldsSeq(string(pids)) {
		if pid, err := strconv.Atoi(word); err == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have failed to start
		}
	}
}

// take returns the first block with that start which has not been taken, or else the last.
func (e *examples) take(ts *testscript.TestScript, start string) (found *block) {
	for _, b := range e.blocks {
		if strings.HasPrefix(strings.TrimSpace(b.code), start) && (found == nil || found.covered) {
			found = b
		}
	}
	if found == nil {
		ts.Fatalf("no block of the page begins with %q", start)
	}
	found.covered = true
	return found
}

var (
	usualAddress = regexp.MustCompile(`[\w.-]+:9783\b`)
	urlHost      = regexp.MustCompile(`://([\w.-]+)`)
)

// moved points an example at the test's own servers, and refuses one that names any other.
func (e *examples) moved(ts *testscript.TestScript, code string) string {
	code = usualAddress.ReplaceAllString(strings.NewReplacer(e.moves...).Replace(code), ts.Getenv("ADDRESS"))
	for _, host := range urlHost.FindAllStringSubmatch(code, -1) {
		if host[1] != "127.0.0.1" {
			ts.Fatalf("move %s to a server of the test's, in\n%s", host[1], code)
		}
	}
	return code
}

// jobCommand finds the commands in a job of GitHub Actions or GitLab CI.
var jobCommand = regexp.MustCompile(`(?m)^ *(?:(?:- )?run: (.*\n)|- ([^:\n]*\n))|.*\n`)

func (e *examples) run(ts *testscript.TestScript, mustFail bool, args []string) {
	b := e.take(ts, args[0])
	code, command := b.code, map[string][]string{
		"python": {"python3", "example.py"}, "go": {"go", "run", "example.go"},
		"ts": {"node", "example.mjs"}, // it needs no annotation, so any Node runs it
	}[b.language]
	if b.language == "yaml" {
		code = jobCommand.ReplaceAllString(code, "$1$2")
	}
	if command == nil {
		command = []string{"bash", "example.sh"}
		code = `. "$CLONE/cmd/qualm/testdata/docs/shell.sh"` + "\n" + leaveOut(code, func(string) {}) + strings.Join(args[1:], "\n")
	}
	testenv.WriteFile(e.t, ts.MkAbs("."), command[len(command)-1], e.moved(ts, code))
	if err := ts.Exec(testenv.Program(e.t, command[0]), command[1:]...); (err != nil) != mustFail {
		ts.Fatalf("the example ended with the error %v:\n%s", err, code)
	}
	if got := ts.ReadFile("stdout"); b.output != "" && got != b.output {
		ts.Fatalf("the page shows other output:\n%s", b.output)
	}
}

func (e *examples) save(ts *testscript.TestScript, args []string) {
	testenv.WriteFile(e.t, ts.MkAbs("."), args[1], e.moved(ts, e.take(ts, args[0]).code))
}

func (e *examples) move(_ *testscript.TestScript, pairs []string) {
	e.moves = slices.Concat(pairs, e.moves) // the latest wins
}

func (e *examples) query(ts *testscript.TestScript, args []string) {
	expr := args[0]
	if !strings.Contains(e.text, "`"+expr+"`") {
		expr = e.take(ts, expr).code
	}
	want, err := strconv.ParseFloat(args[1], 64)
	ts.Check(err)
	waitForValue(e.t, ts.Getenv("PROMETHEUS_URL"), expr, model.SampleValue(want))
}

func (e *examples) need(_ *testscript.TestScript, programs []string) {
	for _, program := range programs {
		testenv.Program(e.t, program)
	}
}

func (e *examples) start(ts *testscript.TestScript, args []string) {
	ts.Setenv(strings.ToUpper(args[0])+"_URL", map[string]func() string{
		"redis":       func() string { return testenv.Redis(e.t, args[1:]...).URL },
		"pushgateway": func() string { return testenv.Pushgateway(e.t).URL },
		"webhook":     func() string { return testenv.NewReceiver(e.t).URL },
		"prometheus":  func() string { return testenv.Prometheus(e.t, ts.ReadFile(args[1])).URL },
	}[args[0]]())
}
