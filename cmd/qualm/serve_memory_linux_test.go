package main

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/qualm/qualm/bridge/testenv"
)

func TestServeKeepsBelowItsMemoryCapUnlessToldOtherwise(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]float64{"": 1000 << 20 * 0.75 * 0.9, "900MiB": 900 << 20} {
		address := testenv.FreeAddress(t)
		p := &process{t: t, url: "http://" + address}
		p.Process = testenv.Start(t, testenv.Answers(p.url+"/-/ready"), "sh", "-c", `ulimit -d 1024000 && GOMEMLIMIT=$0 exec qualm serve "$@"`,
			setting, "--web.listen-address", address, "--storage.path", filepath.Join(t.TempDir(), "data"))
		_, rest, _ := strings.Cut(p.get("/metrics"), "\ngo_gc_gomemlimit_bytes ")
		value, _, _ := strings.Cut(rest, "\n")
		if got, err := strconv.ParseFloat(value, 64); err != nil || got != want {
			t.Errorf("with GOMEMLIMIT=%s the limit is %q, want %g", setting, value, want)
		}
	}
}
