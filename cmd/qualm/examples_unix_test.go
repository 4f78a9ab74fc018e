//go:build unix

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
	"github.com/qualm/qualm/cmd/qualm/internal/ruletest"
)

// notRun lists the commands that are left out of any example, by how they begin. checkNotRun does what it can for them.
var notRun = []struct{ start, why string }{
	{`sudo |journalctl `, "they change the machine, and need systemd"},
	{`docker |kubectl `, "they need a container engine or a cluster; deploy_unix_test.go tries the files"},
	{`go test |\.ci/run`, "they are these tests, or benchmarks that take minutes"},
	{`(VERSION=\S+ )?cmd/qualm/deploy/release\.sh|\(cd dist `, "a release takes minutes; TestRelease builds one"},
	{`(npx )?promptfoo |pytest |\./evals\.sh `, "they are the reader's eval tools; a sample stands for what they write"},
}

// elsewhere lists the blocks that no script takes, by page and by how their language and code begin.
var elsewhere = []struct{ page, start, why string }{
	{"promql", "promql", "internal/scrapetest asks Prometheus each of them"},
	{"notifications", "python import hashlib", "bridge/alertmanager runs it on a signed message"},
	{"architecture", "text files,", "it is a diagram"},
	{"otlp", "yaml exporters:", "it needs a Collector, which Debian lacks; the page says with which it was tried"},
}

// block is a code block, with the output that its page shows for it.
type block struct {
	language, code, output string
	covered                bool
}

// blocksOf takes for a command's output the rest of its console block, or a text block that follows at once.
func blocksOf(page string) (blocks []*block) {
	end := 0
	for _, at := range codeBlock.FindAllStringSubmatchIndex(page, -1) {
		b := &block{language: page[at[2]:at[3]], code: page[at[4]:at[5]]}
		if b.language == "console" {
			command, output, _ := strings.Cut(strings.TrimPrefix(b.code, "$ "), "\n")
			b = &block{language: "sh", code: command + "\n", output: output}
		}
		if last := len(blocks) - 1; b.language == "text" && at[0] == end+1 && last >= 0 && blocks[last].language == "sh" {
			blocks[last].output = b.code
		} else {
			blocks = append(blocks, b)
		}
		end = at[1]
	}
	return blocks
}

// TestDocsExamples fails for any code block of the README or the manual that nothing tries.
// Rule tests are run and configurations are loaded. The rest is up to the page's script in
// testdata/docs, whose commands exampleParams describes.
func TestDocsExamples(t *testing.T) {
	t.Parallel()
	for path, text := range pages(t) {
		name := strings.TrimPrefix(strings.TrimSuffix(strings.TrimPrefix(path, root+"/"), ".md"), "docs/")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			page := &examples{text: text, blocks: blocksOf(text)}
			for _, b := range page.blocks {
				b.covered = triedAlone(t, b) || slices.ContainsFunc(elsewhere, func(e struct{ page, start, why string }) bool {
					return e.page == name && strings.HasPrefix(b.language+" "+b.code, e.start)
				})
			}
			script := filepath.Join("testdata/docs", name+".txtar")
			if _, err := os.Stat(script); err == nil {
				testscript.Run(t, exampleParams(t, script, page))
			}
			t.Cleanup(func() { // after the script, which runs in parallel
				for _, b := range page.blocks {
					if !b.covered && !t.Failed() && (page.t == nil || !page.t.Skipped()) {
						t.Errorf("nothing tries this example; add it to %s:\n%s", script, b.code)
					}
				}
			})
		})
	}
}

var firstKey = regexp.MustCompile(`^\w*`)

// triedAlone tries a block that needs no script, and reports whether it is one.
func triedAlone(t *testing.T, b *block) bool {
	var err error
	switch key := firstKey.FindString(b.code); {
	case b.language == "sh":
		mustRun(t, exec.Command(testenv.Program(t, "bash"), "-nc", b.code))
		return strings.TrimSpace(leaveOut(b.code, func(command string) { checkNotRun(t, command) })) == ""
	case b.language == "yaml" && key == "tests":
		err = runRuleTests(t, b.code)
	case b.language == "yaml" && slices.Contains(configKeys(), key):
		_, err = config.Parse(filepath.Join(t.TempDir(), "qualm.yml"), []byte(b.code))
	default:
		return false
	}
	if err != nil {
		t.Errorf("%v in\n%s", err, b.code)
	}
	return true
}

func runRuleTests(t *testing.T, code string) error {
	results, err := ruletest.Run(testenv.WriteFile(t, t.TempDir(), "example.yml", code))
	for _, r := range results {
		if r.Failure != "" {
			return errors.New(r.Failure)
		}
	}
	return err
}

// leaveOut removes the commands that notRun lists, and reports each.
func leaveOut(code string, report func(command string)) string {
	for _, n := range notRun {
		code = regexp.MustCompile(`(?m)^(`+n.start+`)(.*\\\n)*.*`).ReplaceAllStringFunc(code, func(command string) string {
			report(command)
			return ""
		})
	}
	return code
}

var (
	projectPath      = regexp.MustCompile(`(?:^| )(?:\./)?((?:cmd|bridge|exporter|rules|kubernetes|\.ci)(?:/[\w-]+)*(?:\.\w+)?)`)
	benchmarkCommand = regexp.MustCompile(`go test (\S+) .*-bench[ =]'?([^' /]+)`)
	benchmarkRow     = regexp.MustCompile("(?m)`([\\w/]+)`, `(\\w+)` \\|$")
	benchmarkFunc    = regexp.MustCompile(`(?m)^func (Benchmark\w+)`)
)

// checkNotRun holds that the project's files and benchmarks that a command names exist.
func checkNotRun(t *testing.T, command string) {
	command, _, _ = strings.Cut(command, " #")
	for _, path := range projectPath.FindAllStringSubmatch(command, -1) {
		_, inClone := os.Stat(filepath.Join(root, path[1]))
		if _, inDeploy := os.Stat(filepath.Join("deploy", path[1])); inClone != nil && inDeploy != nil {
			t.Errorf("%s: there is no %s", command, path[1])
		}
	}
	if named := benchmarkCommand.FindStringSubmatch(command); named != nil {
		wantBenchmark(t, named[1], named[2])
	}
}

func TestDocsNameBenchmarksThatExist(t *testing.T) {
	rows := benchmarkRow.FindAllStringSubmatch(pages(t)[filepath.Join(root, "docs/performance.md")], -1)
	for _, row := range rows {
		wantBenchmark(t, row[1], row[2])
	}
	if len(rows) == 0 {
		t.Error("docs/performance.md has no table of packages and benchmarks")
	}
}

func wantBenchmark(t *testing.T, dir, pattern string) {
	files, _ := filepath.Glob(filepath.Join(root, dir, "*_test.go")) // a bad pattern finds none
	for _, file := range files {
		for _, name := range benchmarkFunc.FindAllStringSubmatch(fileText(t, file), -1) {
			if regexp.MustCompile(pattern).MatchString(name[1]) {
				return
			}
		}
	}
	t.Errorf("%s has no benchmark that matches %s", dir, pattern)
}
