package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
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

// labelledMinute is a minute of live traffic with tenants, conversations, versions and grades. Now and then it is a flood.
func labelledMinute(random *rand.Rand, minute int) (results []result.Result) {
	for range random.IntN(12) + 1500*max(0, 1-random.IntN(150)) {
		tenant := random.IntN(1 + random.IntN(90))
		r := result.Result{Subject: "bot", Check: []string{"overall", "tone"}[random.IntN(2)], Case: fmt.Sprint(minute/3, "-", random.IntN(4))}
		r.Version = fmt.Sprint((minute + random.IntN(100)) / 500)
		r.Labels.Set("tenant", fmt.Sprint(tenant))
		r.Labels.Set("language", fmt.Sprint(tenant%3))
		switch bad := minute/400%3 == 2 && tenant < 9; {
		case random.IntN(100) == 0 || bad && random.IntN(3) == 0:
			r.Error = "The judge timed out."
		case random.IntN(20) == 0:
			r.Grade = "partial"
		default:
			r.Pass = result.VerdictOf(random.IntN(10) > 0 && !bad)
			r.Score, r.Latency = result.Some(0.5+random.Float64()/2), result.Some(random.ExpFloat64())
		}
		results = append(results, r)
	}
	return results
}

func TestRestartsChangeNothingThatIsKnownOfLabels(t *testing.T) {
	t.Parallel()
	settings := enginetest.Settings(t, regressionRules+`- {alert: Errors, regression: {measure: error_rate}}
- {alert: Grades, regression: {measure: grades, notes: true}}
- {alert: Extremes, regression: {measure: score, extremes: true}}`)
	plain, meddled := engine.NewSimulation(settings, enginetest.Epoch), engine.NewSimulation(settings, enginetest.Epoch)
	random := rand.New(rand.NewPCG(1, 1))
	for minute := range 2000 {
		results := labelledMinute(random, minute)
		for _, half := range [][]result.Result{results[:len(results)/2], results[len(results)/2:]} {
			if random.IntN(60) == 0 {
				restart(t, meddled)
			}
			data := codec.Encode(enginetest.Upload(plain.Clock(), ingest.Sending{}, half...))
			plain.Submit(enginetest.Must(engine.DecodeEntry(data)))
			meddled.Submit(enginetest.Must(engine.DecodeEntry(data)))
		}
		next := plain.Clock().Add(2 * time.Minute)
		plain.AdvanceTo(next)
		meddled.AdvanceTo(next)
	}
	if describeEvents(plain.Events) != describeEvents(meddled.Events) || digest(plain) != digest(meddled) || len(plain.Events) == 0 {
		t.Errorf("the states differ, or the events: %q, and with restarts %q", describeEvents(plain.Events), describeEvents(meddled.Events))
	}
}

func TestARegressionOlderThanTheStoredResultsDoesNotRecoverByARebuild(t *testing.T) {
	settings := enginetest.Settings(t, "[{alert: Fell, regression: {}}]")
	s := engine.NewSimulation(settings, enginetest.Epoch)
	for night := range 30 {
		s.KeepUploads = night > 18
		sendNight(s, 5+55*min(night/15, 1), 5+55*min(night/15, 1))
	}
	restartWithNewStateVersion(s)
	s.Submit(&engine.Entry{Term: &engine.Term{Format: engine.Format}, Settings: &settings})
	for range 5 {
		sendNight(s, 60, 60)
	}
	if got := describeEvents(s.Events); got != "Fell firing" {
		t.Errorf("while it stayed bad, got %q", got)
	}
	for range 5 {
		sendNight(s, 5, 5)
	}
	if got := describeEvents(s.Events); got != "Fell firing, Fell recovered" {
		t.Errorf("once it was mended, got %q", got)
	}
}

func digest(s *engine.Simulation) uint64 {
	snapshot, _ := s.Snapshot()
	return stored.Digest(snapshot)
}
