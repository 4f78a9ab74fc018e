package engine_test

import (
	"runtime"
	"strconv"
	"testing"
	"unsafe"
	"weak"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
)

func TestALargeUploadLeavesNoSpareMemory(t *testing.T) {
	s := engine.NewSimulation(engine.Settings{}, enginetest.Epoch)
	results := make([]result.Result, 200_000)
	for i := range results {
		results[i] = result.Result{Subject: "bot", Run: strconv.Itoa(i % 2), Check: strconv.Itoa(i % 3), Pass: result.Passed}
	}
	entry := enginetest.Upload(s.Clock(), ingest.Sending{}, results...)
	batch := weak.Make(unsafe.StringData(string(entry.Upload.Results.Batch)))
	if out := s.Submit(entry); out.OpenRuns != 2 {
		t.Fatalf("%d runs are open: %v", out.OpenRuns, out.Err)
	}
	runtime.GC()
	if batch.Value() != nil {
		t.Error("the engine keeps the upload's memory")
	}
	for _, run := range s.Runs.InMemory {
		for _, part := range run.Parts {
			if cap(part.Rows) != len(part.Rows) {
				t.Errorf("%d rows have room for %d", len(part.Rows), cap(part.Rows))
			}
		}
	}
}
