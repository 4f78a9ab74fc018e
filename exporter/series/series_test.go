package series

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

var epoch = result.At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

func observe(r result.Result) *Observation {
	var o Observation
	o.Observe(&r, &result.Check{}, r.Time)
	return &o
}

func nearestRank(values []float64, percent float64) float64 {
	slices.Sort(values)
	return values[int(math.Ceil(float64(len(values))*percent/100))-1]
}

// TestWindowsEqualCountingAnew slides windows over late, early and huge results,
// and holds each step against the results themselves.
func TestWindowsEqualCountingAnew(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		score := WindowShape{Ranking: Ranking{Measure: Score}, Over: 30 * time.Minute, Grain: time.Minute, Previous: true}
		latency := score
		latency.Ranking = Ranking{LatencyP95, true}
		var scores, latencies Window
		var all []result.Result
		for end := epoch; end < epoch.Add(10*time.Hour); end = end.Add(time.Duration(1+random.IntN(3)*random.IntN(9)) * time.Minute) {
			for range random.IntN(12) {
				r := result.Result{
					Time: end.Add(time.Duration(random.IntN(3000)-2700) * time.Second), Case: fmt.Sprint(len(all)),
					Score: result.Some(random.Float64()), Latency: result.Some(math.Exp(3 * random.NormFloat64())),
				}
				if random.IntN(200) == 0 {
					r.Score.Value = result.MaxNumber
				}
				all = append(all, r)
				scores.Add(&score, observe(r))
				latencies.Add(&latency, observe(r))
			}
			scores.Slide(&score, end)
			latencies.Slide(&latency, end)
			between := func(from, to result.Time) []result.Result {
				return slices.DeleteFunc(slices.Clone(all), func(r result.Result) bool { return r.Time < from || r.Time >= to })
			}
			current := between(end.Add(-score.Over), end)
			checkSums(t, current, &scores.Current, &latencies.Current)
			checkSums(t, between(end.Add(-2*score.Over), end.Add(-score.Over)), &scores.Previous, &latencies.Previous)
			slices.SortFunc(current, func(a, b result.Result) int { return cmp.Compare(a.Score.Value, b.Score.Value) })
			sameScore := func(e Example, r result.Result) bool { return e.Score == r.Score }
			if worst := scores.Worst(&score); !slices.EqualFunc(worst, current[:min(len(current), WorstCases)], sameScore) {
				t.Fatalf("seed %d at %s: the worst are %v", seed, end, worst)
			}
		}
		if len(scores.Buckets) > 70 || len(scores.Examples) > 100 {
			t.Errorf("an hour's window keeps %d buckets and %d examples", len(scores.Buckets), len(scores.Examples))
		}
	}
}

func checkSums(t *testing.T, results []result.Result, scores, latencies *Sum) {
	t.Helper()
	sum, values := 0.0, []float64{}
	for _, r := range results {
		sum, values = sum+r.Score.Value, append(values, r.Latency.Value)
	}
	if got := scores.Reading; got.Samples != float64(len(results)) || math.Abs(got.Sum-sum) > result.Epsilon*max(1, sum) {
		t.Fatalf("got %v over %v, want %v over %d", got.Sum, got.Samples, sum, len(results))
	}
	if len(values) == 0 {
		return
	}
	if got, want := LatencyP95.Value(&latencies.Reading, latencies.Latency).Value, nearestRank(values, 95); math.Abs(got-want) > 0.01*want {
		t.Fatalf("the 95th percentile is %v, want %v", got, want)
	}
}

func TestAPastDayKeepsItsMedianAndTail(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var s Series
	var values []float64
	for range 1001 {
		values = append(values, random.ExpFloat64())
		s.Add(observe(result.Result{Time: epoch, Latency: result.Some(values[len(values)-1])}), 10)
	}
	s.ExpireDays(0, 12)
	day := &s.Days[0].Tally
	for measure, percent := range map[Measure]float64{LatencyP50: 50, LatencyP95: 95} {
		if got, want := day.Value(measure).Value, nearestRank(values, percent); math.Abs(got-want) > 0.01*want || day.Latency.Outline == nil {
			t.Errorf("%s is %v, want %v from an outline", measure, got, want)
		}
	}
	late := result.Result{Time: epoch, Latency: result.Some(100), N: result.Some(1000)}
	if s.Add(observe(late), 10); day.Value(LatencyP95).Value != 100 || math.Abs(day.Value(LatencyP50).Value/slices.Max(values)-1) > 0.01 {
		t.Errorf("with late results the median is %v, and the tail %v", day.Value(LatencyP50), day.Value(LatencyP95))
	}
}

func TestSignTest(t *testing.T) {
	for c, want := range map[Comparison]float64{
		{}: 1, {Better: 5}: 1, {Worse: 3, Better: 1}: 0.3125, {Worse: 7}: 1.0 / 128, {Worse: 5100, Better: 4900}: 0.023293,
	} {
		if got := c.PWorse(); math.Abs(got-want) > 1e-4*want {
			t.Errorf("%+v: got %v, want %v", c, got, want)
		}
	}
}

func TestJudgesInUse(t *testing.T) {
	for _, c := range []struct {
		name  string
		every time.Duration
		seen  []string
		want  string
	}{
		{"replaced", time.Minute, []string{"a", "a", "b"}, "b"},
		{"a panel", time.Minute, []string{"a", "b", "a", "b"}, "a and b"},
		{"rolled back", 24 * time.Hour, []string{"a", "b", "a"}, "a"},
	} {
		var spans Spans
		for i, name := range c.seen {
			spans.Record(name, epoch.Add(time.Duration(i)*c.every))
		}
		if got := spans.Current("").String(); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestHealth(t *testing.T) {
	for want, scores := range map[Status][]float64{NoData: nil, Healthy: {79, 70}, Drifted: {0.9, 0.8}, Warning: {0.2, 0.69}} {
		s := &Series{Identity: Identity{Check: result.Overall}}
		health := Health{Overall: []*Series{s}}
		for i, score := range scores {
			o, run := observe(result.Result{Time: epoch + result.Time(i), Score: result.Some(score)}), &Run{Name: fmt.Sprint(i)}
			s.Add(o, 1)
			run.Add("key", o, ID{}, 1, 0)
			run.Seal()
			health.RecordRun(run, run.Parts)
		}
		if got := health.Status(nil); got != want {
			t.Errorf("%v is %s, want %s", scores, got, want)
		}
	}
}
