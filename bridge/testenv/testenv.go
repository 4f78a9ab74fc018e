// Package testenv starts real programs and receivers on loopback for tests.
// All that it starts is stopped when the test ends.
package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// waitTimeout is long because it only matters when a test fails or the machine is busy.
const waitTimeout = 60 * time.Second

// Program returns the path of the first of the named programs that is
// installed. With none it skips the test, or fails it when CI is set.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed, and CI may skip no test; .ci/run installs it", names[0])
	}
	t.Skipf("%s is not installed; .ci/run installs it", names[0])
	return ""
}

// These ports are below the ephemeral range, so one stays free while its program restarts.
const firstPort, ports = 10_000, 20_000

var portOffset, portsTaken = rand.Uint32N(ports), atomic.Uint32{}

// FreeAddress returns a loopback host:port on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for tries := 0; ; tries++ {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", firstPort+(portOffset+portsTaken.Add(1))%ports))
		if err == nil {
			defer listener.Close()
			return listener.Addr().String()
		}
		if tries == 100 {
			t.Fatal(err)
		}
	}
}

// WriteFile writes a file into dir and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// WaitFor returns once the condition holds, and fails the test if it never does.
func WaitFor(t testing.TB, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(waitTimeout)
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: 50 * time.Millisecond}
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", waitTimeout, what)
		}
		time.Sleep(pauses.NextBackOff())
	}
}
