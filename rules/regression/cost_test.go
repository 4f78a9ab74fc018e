package regression_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/engine/enginetest"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/regression"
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

// poisoner poisons every rule's group when so many more series have been linked.
type poisoner struct {
	rules.Evaluator
	sim *engine.Simulation
	at  int
}

func (p *poisoner) Link(s *series.Series, links *rules.Links) {
	p.at--
	for _, rule := range p.sim.Rules.All() {
		if p.at == 0 {
			regression.Poison(p.sim.Rules.Instance(rule.Name).Groups[0])
		}
	}
	p.Evaluator.Link(s, links)
}

// Halfway through an upload the series, feeds and streams so far are taken away, so reading them again panics.
func TestAResultTakesNoWorkForOtherSliceValues(t *testing.T) {
	t.Parallel()
	for name, vary := range wideUploads {
		t.Run(name, func(t *testing.T) {
			s := engine.NewSimulation(enginetest.Settings(t, everyMeasure), enginetest.Epoch)
			results := wideResults(1000, vary)
			s.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{}, results[0]))
			poisoner := &poisoner{sim: s, at: len(results) / 2}
			first := s.Rules.Instance("Passes")
			poisoner.Evaluator, first.Evaluator = first.Evaluator, poisoner
			s.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{}, results[1:]...))
			for _, rule := range s.Rules.All() {
				if feeds := regression.CountFeeds(s.Rules.Instance(rule.Name).Groups[0]); feeds != len(results) || poisoner.at > 0 {
					t.Errorf("%s has %d feeds, want %d", rule.Name, feeds, len(results))
				}
			}
		})
	}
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

// An upload of one result asks too little for its survey to be used.
func TestASurveyChangesNoDecision(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 2))
		settings := enginetest.Settings(t, everyMeasure+"- {alert: Checks, by: [subject], regression: {measure: score}}")
		if seed%4 == 0 {
			settings.Checks = series.Checks{"other": {Scale: []float64{1, 7}, Better: result.Lower}}
		}
		level, start := 1.0, enginetest.Epoch.Add(-time.Duration(seed%2)*100*time.Hour)
		results := wideResults(300, func(r *result.Result, i int) {
			if random.IntN(40) == 0 {
				level = []float64{0.01, 1, 4, 300, -20}[random.IntN(5)]
			}
			r.Score.Value = level * float64(1+random.IntN(3)) / 3 // round numbers make ties
			r.Cost.Value = math.Abs(r.Score.Value)
			r.Time = start.Add(time.Duration(i-300) * time.Duration(seed%3) * 20 * time.Second)
			r.Labels.Set("language", fmt.Sprint(random.IntN(60)))
			if i > 150 && random.IntN(20) == 0 {
				r.Check = "other"
			}
		})
		whole, single := engine.NewSimulation(settings, enginetest.Epoch), engine.NewSimulation(settings, enginetest.Epoch)
		whole.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{}, results...))
		for _, r := range results {
			single.Submit(enginetest.Upload(enginetest.Epoch, ingest.Sending{}, r))
		}
		others := single.Rules.AllGroups()
		for i, g := range whole.Rules.AllGroups() {
			var got, want bytes.Buffer
			g.Detector.SaveState(&got)
			others[i].Detector.SaveState(&want)
			if !bytes.Equal(got.Bytes(), want.Bytes()) {
				t.Errorf("seed %d: the trackers of %s differ", seed, g.Rule.Name)
			}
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
