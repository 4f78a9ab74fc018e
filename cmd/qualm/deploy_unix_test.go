//go:build unix

package main

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/bridge/testenv"
)

// No container engine or systemd runs in these tests. They start the programs as each file would, with its paths moved.

func fileText(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func decodeYAML[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func capture(t *testing.T, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	return match[1]
}

func waitForValue(t testing.TB, prometheus string, expr string, want model.SampleValue) {
	t.Helper()
	client, err := api.NewClient(api.Config{Address: prometheus})
	if err != nil {
		t.Fatal(err)
	}
	testenv.WaitFor(t, fmt.Sprintf("%s to be %v", expr, want), func() bool {
		value, _, _, err := v1.NewAPI(client).Query(t.Context(), expr, time.Now())
		if err != nil {
			t.Fatalf("%v in %s", err, expr)
		}
		samples := value.(model.Vector)
		return len(samples) == 1 && samples[0].Value == want
	})
}

func mustRun(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func configureIn(dir string) *exec.Cmd {
	script, _ := filepath.Abs("deploy/configure.sh") // without it, running fails
	return &exec.Cmd{Path: script, Args: []string{script}, Dir: dir}
}

// configured returns a folder in which configure.sh has run.
func configured(t *testing.T) string {
	dir := t.TempDir()
	mustRun(t, configureIn(dir))
	return dir
}

// serveAs starts qualm with a deployment's arguments and the given folder as /etc/qualm, and returns its address.
func serveAs(t *testing.T, args []string, etc string) string {
	address := testenv.FreeAddress(t)
	line := strings.NewReplacer("/etc/qualm", etc, "/var/lib/qualm", t.TempDir()).Replace(strings.Join(args, "\n"))
	line = strings.Replace(line, capture(t, `^(--web.listen-address=.*:9783)$`, line), "--web.listen-address="+address, 1)
	testenv.Start(t, testenv.Answers("http://"+address+"/-/ready"), "qualm", strings.Split(line, "\n")...)
	return address
}

func TestConfigureMakesTokensThatOnlyTheirOwnerReaches(t *testing.T) {
	t.Parallel()
	dir := configured(t)
	for name, want := range map[string]os.FileMode{"": 0o700, "qualm": 0o755, "qualm/alertmanager.yml": 0o644, "grafana.password": 0o644} {
		if info, err := os.Stat(filepath.Join(dir, "local", name)); err != nil || info.Mode().Perm()&0o755 != want {
			t.Errorf("local/%s is %v (%v), want the mode %v", name, info, err, want)
		}
	}
	before := fileText(t, dir, "local/qualm/ci.token")
	if configureIn(dir).Run() == nil || fileText(t, dir, "local/qualm/ci.token") != before {
		t.Error("a second run must fail and keep the tokens")
	}
}

func TestTheImageTakesResultsOnlyWithAToken(t *testing.T) {
	t.Parallel()
	dockerfile, etc := fileText(t, root, "Dockerfile"), filepath.Join(configured(t), "local/qualm")
	url := "http://" + serveAs(t, decodeYAML[[]string](t, capture(t, `^CMD (.*)`, dockerfile)), etc) + "/api/v1/results"
	for token, want := range map[string]int{"": 401, fileText(t, etc, "prometheus.token"): 403, fileText(t, etc, "ci.token"): 200} {
		if status, body, err := fetch(http.MethodPost, url, `{"subject":"bot"}`, "Authorization:Bearer "+strings.TrimSpace(token)); status != want {
			t.Errorf("got %d %s (%v), want %d", status, body, err, want)
		}
	}
	if image, needed := capture(t, `golang:(\S+)`, dockerfile), capture(t, `^go (\d+\.\d+)`, fileText(t, root, "go.mod")); image != needed {
		t.Errorf("the image builds with Go %s, and go.mod asks for %s", image, needed)
	}
}

func TestTheImageIsGivenEveryPackage(t *testing.T) {
	t.Parallel()
	allowed := fileText(t, root, ".dockerignore")
	packages := mustRun(t, exec.Command("go", "list", "-deps", "."))
	for _, top := range regexp.MustCompile(`(?m)^github.com/[^/]+/qualm/(\w+)`).FindAllStringSubmatch(packages, -1) {
		if !strings.Contains(allowed, "\n!"+top[1]+"\n") {
			t.Errorf(".dockerignore leaves out %s", top[1])
		}
	}
}

func TestComposeScrapesQualm(t *testing.T) {
	t.Parallel()
	compose := decodeYAML[struct {
		Services map[string]struct{ Command, Ports, Volumes []string }
		Secrets  map[string]struct{ File string }
	}](t, fileText(t, "deploy/compose.yml"))
	dir := configured(t)
	onHost := map[string]string{}
	mount := func(source, target string) {
		onHost[target], _ = filepath.Abs(filepath.Join("deploy", source))
		if strings.HasPrefix(source, "./local/") {
			onHost[target] = filepath.Join(dir, source)
		}
		if _, err := os.Stat(onHost[target]); err != nil {
			t.Error(err)
		}
	}
	for name, secret := range compose.Secrets {
		mount(secret.File, "/run/secrets/"+name)
	}
	for name, service := range compose.Services {
		for _, volume := range service.Volumes {
			if parts := strings.Split(volume, ":"); strings.HasPrefix(volume, ".") {
				mount(parts[0], parts[1])
			}
		}
		for _, port := range service.Ports {
			if name == "prometheus" || !strings.HasPrefix(port, "127.0.0.1:") {
				t.Errorf("%s is open at %s", name, port)
			}
		}
	}
	if path := capture(t, `path: (\S+)`, fileText(t, onHost["/etc/grafana/provisioning/dashboards"], "qualm.yml")); onHost[path] == "" {
		t.Errorf("Grafana looks for dashboards in %s, where none are mounted", path)
	}

	moves := []string{"qualm:9783", serveAs(t, compose.Services["qualm"].Command, onHost["/etc/qualm"]), "scrape_interval: 1m", "scrape_interval: 1s"}
	for target, source := range onHost {
		moves = append(moves, target, source)
	}
	prometheus := testenv.Prometheus(t, strings.NewReplacer(moves...).Replace(fileText(t, onHost["/etc/prometheus/prometheus.yml"])))
	waitForValue(t, prometheus.URL, `qualm_build_info{job="qualm", version!=""}`, 1)
	if _, rules, err := fetch(http.MethodGet, prometheus.URL+"/api/v1/rules", ""); !strings.Contains(rules, "QualmDown") {
		t.Errorf("Prometheus has the rules %s (%v)", rules, err)
	}
}

func TestKubernetesProbesAndScrapesQualm(t *testing.T) {
	t.Parallel()
	manifest, monitor := fileText(t, "deploy/kubernetes/qualm.yml"), fileText(t, "deploy/kubernetes/servicemonitor.yml")
	etc := filepath.Join(configured(t), "local/qualm")
	url := "http://" + serveAs(t, decodeYAML[[]string](t, capture(t, `args:\n((?: +- .*\n)+)`, manifest)), etc)
	for _, probe := range []string{"startup", "liveness", "readiness"} {
		if path := capture(t, probe+`Probe:\s+httpGet: \{path: (\S+),`, manifest); !testenv.Answers(url + path)() {
			t.Errorf("the %s probe of %s fails", probe, path)
		}
	}
	secret := capture(t, `secretName: (\w+)`, manifest)
	token := strings.TrimSpace(fileText(t, etc, capture(t, `\{name: `+secret+`, key: (\S+)\}`, monitor)))
	endpoints := decodeYAML[struct {
		Spec struct {
			Endpoints []struct {
				Path   string
				Params map[string][]string
			}
		}
	}](t, monitor).Spec.Endpoints
	for i, want := range []string{"qualm_incidents", "qualm_build_info"} {
		address := url + endpoints[i].Path + "?collect[]=" + strings.Join(endpoints[i].Params["collect[]"], "&collect[]=")
		if _, body, err := fetch(http.MethodGet, address, "", "Authorization:Bearer "+token); !strings.Contains(body, want) {
			t.Errorf("the ServiceMonitor gets %s (%v) from %s", body, err, address)
		}
	}
}

func TestTheUnitStartsAndReloadsQualm(t *testing.T) {
	t.Parallel()
	unit, etc := fileText(t, "deploy/debian/qualm.service"), t.TempDir()
	mustRun(t, exec.Command("qualm", "init", etc))
	more := capture(t, `^ARGS="(--web.listen-address=127.0.0.1:.*)"`, fileText(t, "deploy/debian/default"))
	serveAs(t, strings.Fields(strings.Replace(capture(t, `^ExecStart=/usr/bin/qualm (.*)`, unit), "$ARGS", more, 1)), etc)
	mustRun(t, exec.Command("qualm", strings.Fields(strings.Replace(capture(t, `^ExecReload=/usr/bin/qualm (.*)`, unit), "/etc/qualm", etc, 1))...))
}

func TestTheReleaseScriptRefusesMistakes(t *testing.T) {
	for want, command := range map[string]*exec.Cmd{
		"is no target; choose from linux/amd64": exec.Command("deploy/release.sh", "linux/amd64", "linux"),
		"write it like 1.2.3":                   exec.Command("env", "VERSION=1.2 beta", "deploy/release.sh"),
		"name a folder that does not exist":     exec.Command("env", "OUT="+t.TempDir(), "deploy/release.sh"),
	} {
		if output, err := command.CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: got %s (%v), want %q", command, output, err, want)
		}
	}
}

var release = flag.Bool("release", false, "build a release for this machine, and try it")

// TestRelease does the README's main job with the program from a Debian package.
func TestRelease(t *testing.T) {
	if !*release {
		t.Skip("building a release can take minutes; .ci/run asks for it with -release")
	}
	testscript.Run(t, exampleParams(t, "testdata/release.txtar", &examples{blocks: blocksOf(pages(t)[filepath.Join(root, "README.md")])}))
}
