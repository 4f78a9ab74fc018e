package testenv

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Process is a program that a test has started.
type Process struct {
	// URL is where Alertmanager or Prometheus listens.
	URL string

	t       testing.TB
	command []string
	ready   func() bool
	logFile string
	running *os.Process
	exited  chan struct{}
}

// Start runs a program and waits until ready returns true. Its output is shown if the test fails.
func Start(t testing.TB, ready func() bool, program string, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, command: append([]string{program}, args...), ready: ready, logFile: filepath.Join(t.TempDir(), "output")}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%s wrote:\n%s", filepath.Base(program), p.Output())
		}
	})
	p.Restart()
	return p
}

// Restart kills the program if it runs, and starts it again with the same arguments.
func (p *Process) Restart() {
	p.t.Helper()
	p.Kill()
	output, err := os.OpenFile(p.logFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		p.t.Fatal(err)
	}
	defer output.Close()
	cmd := exec.Command(p.command[0], p.command[1:]...)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	exited := make(chan struct{})
	p.running, p.exited = cmd.Process, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // A killed program always reports an error.
	}()
	WaitFor(p.t, p.command[0]+" to be ready", func() bool {
		select {
		case <-exited:
			p.t.Fatalf("%s ended before it was ready: %s", p.command[0], cmd.ProcessState)
		default:
		}
		return p.ready()
	})
}

// Kill ends the program as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	if p.running != nil {
		_ = p.running.Kill() // It may have ended by itself.
		<-p.exited
		p.running = nil
	}
}

// Pid returns the id of the running process.
func (p *Process) Pid() int { return p.running.Pid }

// Signal sends the program a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.running.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

// Output returns all that the program has written.
func (p *Process) Output() string {
	output, _ := os.ReadFile(p.logFile)
	return string(output)
}

// Answers returns a condition that holds when a GET of the URL gives 200.
func Answers(url string) func() bool {
	client := &http.Client{Timeout: 5 * time.Second}
	return func() bool {
		response, err := client.Get(url)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
}

// Alertmanager starts Alertmanager, outside any cluster, with the text of its configuration.
func Alertmanager(t testing.TB, config string, flags ...string) *Process {
	t.Helper()
	program := Program(t, "prometheus-alertmanager", "alertmanager")
	return startServer(t, program, config, append(flags, "--cluster.listen-address=", "--storage.path="+t.TempDir()))
}

// Prometheus starts Prometheus with the text of its configuration.
func Prometheus(t testing.TB, config string, flags ...string) *Process {
	t.Helper()
	return startServer(t, Program(t, "prometheus"), config, append(flags, "--storage.tsdb.path="+t.TempDir()))
}

// Pushgateway starts a Pushgateway in its fastest mode, with no consistency check and no persistence.
func Pushgateway(t testing.TB) *Process {
	t.Helper()
	address := FreeAddress(t)
	p := Start(t, Answers("http://"+address+"/-/ready"), Program(t, "prometheus-pushgateway", "pushgateway"),
		"--web.listen-address="+address, "--push.disable-consistency-check", "--persistence.file=")
	p.URL = "http://" + address
	return p
}

func startServer(t testing.TB, program, config string, flags []string) *Process {
	t.Helper()
	address := FreeAddress(t)
	flags = append(flags, "--web.listen-address="+address, "--config.file="+WriteFile(t, t.TempDir(), "config.yml", config))
	p := Start(t, Answers("http://"+address+"/-/ready"), program, flags...)
	p.URL = "http://" + address
	return p
}
