package ingest

import (
	"runtime"
	"strings"
	"testing"

	"github.com/qualm/qualm/exporter/result"
)

func TestALargeRequestLeavesLittleGarbage(t *testing.T) {
	var request Request
	var before, after runtime.MemStats
	r := result.Result{Subject: strings.Repeat("s", 100)}
	runtime.ReadMemStats(&before)
	for request.Size() < 30<<20 {
		if err := request.Add(&r); err != nil {
			t.Fatal(err)
		}
	}
	runtime.ReadMemStats(&after)
	if allocated := int(after.TotalAlloc - before.TotalAlloc); allocated > 4*request.Memory() {
		t.Errorf("it allocated %d MiB to hold %d", allocated>>20, request.Memory()>>20)
	}
}
