package service

import (
	"slices"
	"strconv"
	"testing"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// largeRun returns an open run in a simulation, and a function that sends it more failed or passed cases.
func largeRun(t testing.TB, cases int) (*runs.Run, func(first, end int, pass bool)) {
	sim := engine.NewSimulation(engine.Settings{}, rigEpoch)
	send := func(first, end int, pass bool) {
		var request ingest.Request
		for i := first; i < end; i++ {
			r := result.Result{Subject: "bot", Check: "check" + strconv.Itoa(i%4), Run: "1", Case: strconv.Itoa(i), Pass: result.VerdictOf(pass)}
			if err := request.Add(&r); err != nil {
				t.Fatal(err)
			}
		}
		sim.Submit(&engine.Entry{Upload: request.Upload(ingest.Sending{Complete: pass})})
	}
	send(0, cases, false)
	run, _ := sim.Runs.Find(runs.Key{Scope: series.Scope{Subject: "bot"}, Name: "1"})
	return run, send
}

func TestACopyOfARunIgnoresLaterResults(t *testing.T) {
	live, send := largeRun(t, 100)
	copied := copyRun(live)
	before := slices.Clone(copied.Parts[0].Rows)
	send(50, 150, true) // a retry of half the cases, and as many new ones
	copied.Reindex()
	if got := copied.Summary(); got.Failed != 100 || got.Passed != 0 || !slices.Equal(copied.Parts[0].Rows, before) {
		t.Errorf("the copy has changed: %+v", got)
	}
	if got := live.Summary(); got.Failed != 50 || got.Passed != 100 {
		t.Errorf("the run is %+v", got)
	}
}

// BenchmarkCopyRun measures how long the page of a large run holds up writes.
func BenchmarkCopyRun(b *testing.B) {
	live, _ := largeRun(b, 400_000)
	rows := 0
	for b.Loop() {
		rows = 0
		for _, part := range copyRun(live).Parts {
			rows += len(part.Rows)
		}
	}
	b.ReportMetric(float64(rows), "rows")
}
