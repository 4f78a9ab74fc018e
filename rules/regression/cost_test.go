package regression_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
)

const everyMeasure = `
- {alert: Passes, regression: {}}
- {alert: Score, regression: {measure: score}}
- {alert: Cost, regression: {measure: cost}}
- {alert: Latency, regression: {measure: latency}}
- {alert: Pinned, regression: {baseline: pinned}}
`

// wideUploads vary the i-th result of an upload in which each has a slice value of its own.
var wideUploads = map[string]func(r *result.Result, i int){
	"live":     func(*result.Result, int) {},
	"no scale": func(r *result.Result, _ int) { r.Score.Value *= -1000 },
	"history":  func(r *result.Result, i int) { r.Time = enginetest.Epoch.Add(time.Duration(i-30000) * time.Minute) },
	"history and live in turn": func(r *result.Result, i int) {
		if i%2 == 0 {
			r.Time = enginetest.Epoch.Add(-result.HistoryAge - time.Minute)
		}
	},
	"judges in turn": func(r *result.Result, i int) { r.Judge, r.N = fmt.Sprint(i), result.Some(20) },
}

func wideResults(values int, vary func(*result.Result, int)) []result.Result {
	random := rand.New(rand.NewPCG(1, 1))
	results := make([]result.Result, values)
	for i := range results {
		r := &results[i]
		*r = result.Result{Subject: "bot", Check: "tone", Pass: result.VerdictOf(random.IntN(10) > 0)}
		r.Score, r.Cost, r.Latency = result.Some(random.Float64()), result.Some(random.Float64()), result.Some(random.Float64())
		r.Labels.Set("language", fmt.Sprint(i))
		vary(r, i)
	}
	return results
}

func TestARunCopiesOnlyTheStreamsThatHaveChanged(t *testing.T) {
	allocations := func(values int) float64 {
		s := engine.NewSimulation(enginetest.Settings(t, everyMeasure), enginetest.Epoch)
		s.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{Complete: true}, wideResults(values, func(r *result.Result, _ int) { r.Run = "wide" })...))
		run := 0
		return testing.AllocsPerRun(5, func() {
			run++
			s.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{Complete: true}, wideResults(1, func(r *result.Result, _ int) { r.Run = fmt.Sprint(run) })...))
		})
	}
	if few, many := allocations(10), allocations(1000); many > 2*few {
		t.Errorf("a run of one result takes %.0f allocations beside 10 slice values, and %.0f beside 1,000", few, many)
	}
}

// kept returns the size of all that the rules store, after so many results with these labels.
func kept(t *testing.T, results int, label func(r *result.Result, i int)) (size int) {
	s := engine.NewSimulation(enginetest.Settings(t, "[{alert: Passes, regression: {}}]"), enginetest.Epoch)
	batch := make([]result.Result, 500)
	for i := 0; i < results; i += len(batch) {
		for j := range batch {
			batch[j] = result.Result{Subject: "bot", Pass: result.VerdictOf((i+j)%11 > 0)}
			label(&batch[j], i+j)
		}
		s.Submit(enginetest.Upload(s.Clock(), ingest.Sending{}, batch...))
		s.AdvanceTo(s.Clock().Add(10 * time.Minute))
	}
	var state bytes.Buffer
	s.Rules.AllGroups()[0].Detector.SaveState(&state)
	return state.Len()
}

func TestEndlessLabelsTakeBoundedMemory(t *testing.T) {
	t.Parallel()
	for name, label := range map[string]func(r *result.Result, i int){
		"ids":           func(r *result.Result, i int) { r.Labels.Set("request", fmt.Sprint(i)) },
		"conversations": func(r *result.Result, i int) { r.Case = fmt.Sprint(i / 5) },
		"tenants":       func(r *result.Result, i int) { r.Labels.Set("tenant", fmt.Sprint(i*i%(1+i%997))) },
		"versions":      func(r *result.Result, i int) { r.Version = fmt.Sprint(i / 20) },
		"names":         func(r *result.Result, i int) { r.Labels.Set(fmt.Sprint("name", i/7), "x") },
	} {
		if size := kept(t, 200_000, label); size > 100<<10 {
			t.Errorf("200,000 results with endless %s left %d bytes", name, size)
		}
	}
}

func BenchmarkUploadWithManySliceValues(b *testing.B) {
	for name, vary := range wideUploads {
		for _, values := range []int{2500, 10000} {
			b.Run(fmt.Sprintf("%s/%d", name, values), func(b *testing.B) {
				for b.Loop() {
					engine.NewSimulation(enginetest.Settings(b, everyMeasure), enginetest.Epoch).Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{}, wideResults(values, vary)...))
				}
			})
		}
	}
}
