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
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/codec"
)

func TestALargeUploadLeavesNoSpareMemory(t *testing.T) {
	s := engine.NewSimulation(engine.Settings{}, enginetest.Epoch)
	results := make([]result.Result, 200_000)
	for i := range results {
		results[i] = result.Result{Subject: "bot", Run: strconv.Itoa(i % 2), Check: strconv.Itoa(i % 3), Pass: result.Passed}
	}
	entry := enginetest.Upload(s.Clock(), ingest.Sending{}, results...)
	entry, err := engine.DecodeEntry(codec.Encode(entry)) // which makes one batch of it
	if err != nil {
		t.Fatal(err)
	}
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

func TestResultsThatAreLeftOutTakeNoneOfARunsRoom(t *testing.T) {
	s := engine.NewSimulation(engine.Settings{MaxSeries: 1}, enginetest.Epoch)
	var request ingest.Request
	request.Reset(s.Clock())
	const every = 100
	for i := range series.MaxRunRows + 100*every {
		r := result.Result{Subject: "bot", Run: "1", Check: "new", Pass: result.Passed}
		if i%every == 0 {
			r.Check = "known"
		}
		if err := request.Add(&r); err != nil {
			t.Fatal(err)
		}
	}
	if out := s.Submit(&engine.Entry{Upload: request.Upload(ingest.Sending{})}); len(out.LeftOut) == 0 {
		t.Fatalf("nothing was left out: %v", out.Err)
	}
	if rows := s.Runs.InMemory[0].Parts[0].Rows; cap(rows) != len(rows) {
		t.Errorf("%d rows have room for %d", len(rows), cap(rows))
	}
}
