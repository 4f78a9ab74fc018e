package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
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
	"history":  func(r *result.Result, i int) { r.Time = epoch.Add(time.Duration(i-30000) * time.Minute) },
	"history and live in turn": func(r *result.Result, i int) {
		if i%2 == 0 {
			r.Time = epoch.Add(-result.HistoryAge - time.Minute)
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

// Halfway through an upload the series, feeds and streams so far are taken away, so reading them again panics.
func TestAResultTakesNoWorkForOtherSliceValues(t *testing.T) {
	t.Parallel()
	for name, vary := range wideUploads {
		t.Run(name, func(t *testing.T) {
			s := NewSimulation(settingsWith(t, everyMeasure), epoch)
			s.out = &Output{}
			in := intake{upload: &Upload{}}
			results := wideResults(1000, vary)
			for i := range results {
				if i == len(results)/2 {
					for _, w := range s.Watches {
						g := w.Groups[0]
						clear(g.members[1:])
						clear(g.Tracker.Feeds)
						clear(g.Tracker.Streams[1:])
					}
				}
				must(results[i].Normalize(epoch))
				s.take(&results[i], series.ID{}, nil, &in)
			}
			for _, w := range s.Watches {
				if feeds := len(w.Groups[0].Tracker.Feeds); feeds != len(results) {
					t.Errorf("%s has %d feeds, want %d", w.rule.Name, feeds, len(results))
				}
			}
		})
	}
}

func TestARunCopiesOnlyTheStreamsThatHaveChanged(t *testing.T) {
	allocations := func(values int) float64 {
		s := NewSimulation(settingsWith(t, everyMeasure), epoch)
		s.Submit(upload(epoch, Sending{Complete: true}, wideResults(values, func(r *result.Result, _ int) { r.Run = "wide" })...))
		run := 0
		return testing.AllocsPerRun(5, func() {
			run++
			s.Submit(upload(epoch, Sending{Complete: true}, wideResults(1, func(r *result.Result, _ int) { r.Run = fmt.Sprint(run) })...))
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
		settings := settingsWith(t, everyMeasure+"- {alert: Checks, by: [subject], regression: {measure: score}}")
		if seed%4 == 0 {
			settings.Checks = series.Checks{"other": {Scale: []float64{1, 7}, Better: result.Lower}}
		}
		level, start := 1.0, epoch.Add(-time.Duration(seed%2)*100*time.Hour)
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
		whole, single := NewSimulation(settings, epoch), NewSimulation(settings, epoch)
		whole.Submit(upload(epoch, Sending{}, results...))
		for _, r := range results {
			single.Submit(upload(epoch, Sending{}, r))
		}
		for i, w := range whole.Watches {
			for j, g := range w.Groups {
				if !same(g.Tracker, single.Watches[i].Groups[j].Tracker) {
					t.Errorf("seed %d: the trackers of %s differ", seed, w.rule.Name)
				}
			}
		}
	}
}

func BenchmarkUploadWithManySliceValues(b *testing.B) {
	for name, vary := range wideUploads {
		for _, values := range []int{2500, 10000} {
			b.Run(fmt.Sprintf("%s/%d", name, values), func(b *testing.B) {
				for b.Loop() {
					NewSimulation(settingsWith(b, everyMeasure), epoch).Submit(upload(epoch, Sending{}, wideResults(values, vary)...))
				}
			})
		}
	}
}
