package engine_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/codec"
)

const regressionRules = `
- {alert: Fell, regression: {false_alarms_per_year: 100}, repeat: each}
- {alert: Moved, by: [subject], regression: {measure: score, false_alarms_per_year: 100}}
- {alert: Slow, regression: {measure: latency, false_alarms_per_year: 100}, resolve: manual}
- {alert: Pinned, regression: {baseline: pinned, false_alarms_per_year: 100}}
`

// moodyUpload makes results weighty enough for a regression rule, and in every other stretch of time bad.
func moodyUpload(w *world, now result.Time) func(*engine.Simulation) {
	results := w.results(now)
	for i := range results {
		r := &results[i]
		r.N, r.Judge, r.Pass, r.Score.Value = result.Some(50), "", result.Passed, 0.9
		if r.Latency.Value = 1; now.Sub(enginetest.Epoch)/(30*time.Hour)%3 == 2 {
			r.Pass, r.Score.Value, r.Latency.Value = result.Failed, 0.1, 5
		}
	}
	data := codec.Encode(enginetest.Upload(now, ingest.Sending{Complete: w.IntN(4) > 0}, results...))
	return func(s *engine.Simulation) { s.Submit(enginetest.Must(engine.DecodeEntry(data))) }
}

func TestRestartsAndReadingChangeNoRegression(t *testing.T) {
	t.Parallel()
	fired := map[string]int{}
	for seed := range uint64(3) {
		w := newWorld(t, seed)
		w.settings = [2]engine.Settings{enginetest.Settings(t, regressionRules), enginetest.Settings(t, strings.Replace(regressionRules, "Moved", "Renamed", 1))}
		plain, meddled := engine.NewSimulation(w.settings[0], enginetest.Epoch), engine.NewSimulation(w.settings[0], enginetest.Epoch)
		plain.KeepUploads, meddled.KeepUploads = true, true
		for range 600 {
			act := w.next(plain.Clock(), plain.Incidents.Last)
			if w.IntN(2) == 0 {
				act = moodyUpload(w, plain.Clock())
			}
			if w.IntN(20) == 0 {
				restart(t, meddled)
				enginetest.WantPlainWords(t, meddled)
			}
			act(plain)
			act(meddled)
		}
		if !bytes.Equal(enginetest.Must(json.Marshal(plain.Events)), enginetest.Must(json.Marshal(meddled.Events))) || digest(plain) != digest(meddled) {
			t.Fatalf("seed %d: the events or the states differ", seed)
		}
		for _, event := range plain.Events {
			fired[event.Rule]++
		}
	}
	for _, rule := range []string{"Fell", "Moved", "Slow", "Pinned"} {
		if fired[rule] == 0 {
			t.Errorf("the made-up histories never gave an event of %s", rule)
		}
	}
}

func digest(s *engine.Simulation) uint64 {
	snapshot, _ := s.Snapshot()
	return stored.Digest(snapshot)
}
