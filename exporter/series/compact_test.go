package series

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/qualm/qualm/exporter/result"
)

func TestABusyDaysPercentilesStayWithinOnePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	for name, latency := range map[string]func() float64{
		"spread":          random.ExpFloat64,
		"beyond a crowd":  func() float64 { return math.Exp(20*random.Float64() - 10) },
		"mostly timeouts": func() float64 { return min(50*random.Float64(), 5) },
		"often none":      func() float64 { return max(0, random.NormFloat64()) },
	} {
		var s Series
		var values []float64
		for i := range 20_000 {
			r := result.Result{Time: epoch, Latency: result.Some(latency()), N: result.Some(float64(1 + 2*count(i%50 == 0)))}
			values = append(values, slices.Repeat([]float64{r.Latency.Value}, int(r.N.Value))...)
			s.Add(observe(r), 10)
		}
		day := &s.Days[0].Tally
		var restored, merged Tally
		if stored, _ := cbor.Marshal(day); cbor.Unmarshal(stored, &restored) != nil || day.Latency.Crowd == nil {
			t.Fatalf("%s: there is no crowd, or it cannot be read", name)
		}
		merged.Merge(day)
		for measure, percent := range map[Measure]float64{LatencyP50: 50, LatencyP95: 95, LatencyP99: 99} {
			want := nearestRank(values, percent)
			for _, tally := range []*Tally{day, &restored, &merged} {
				if got := tally.Value(measure).Value; math.Abs(got-want) > 0.01*want {
					t.Errorf("%s: %s is %v, want %v", name, measure, got, want)
				}
			}
		}
	}
}

func TestPastDaysOfWholeSecondsAddUpToTheirTrueMedian(t *testing.T) {
	var total Tally
	for _, quick := range []int{54, 47} {
		var s Series
		for i := range 100 {
			s.Add(observe(result.Result{Time: epoch, Latency: result.Some(float64(1 + count(i >= quick)*(1+i%5)))}), 10)
		}
		s.ExpireDays(0, 20)
		total.Merge(&s.Days[0].Tally)
	}
	if got := total.Value(LatencyP50).Value; got != 1 {
		t.Errorf("101 of 200 took 1s, and the median is %v", got)
	}
}

func TestADayKeepsItsWorstResultsTheFirstOfEqualsFirst(t *testing.T) {
	var s Series
	for i, score := range []float64{0.5, 0.2, 0.9, 0.2, 0.1, 0.2} {
		r := result.Result{Time: epoch, Check: "tone", Case: string(rune('a' + i)), Score: result.Some(score), Pass: result.Failed, Reason: "Curt.", URL: "u"}
		o := observe(r)
		s.Add(o, 10)
		s.KeepExample(o, 10)
	}
	example := func(name string, score float64) Example {
		return Example{Time: epoch, Check: "tone", Case: name, Outcome: "fail", Score: result.Some(score), Reason: "Curt.", URL: "u", Badness: -score}
	}
	if got, want := s.WorstOfDay(10, Ranking{Measure: Score}), (Worst{example("e", 0.1), example("b", 0.2), example("d", 0.2)}); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestEveryFieldOfARowIsStored(t *testing.T) {
	full := Row{ID: ID{1, 2}, Request: 3, Case: "case", Reason: "reason", URL: "url", Version: "v", Judge: "j", Facts: Facts{
		Outcome: result.Fail, Pair: Disagreed, Inverted: true, Weight: 4,
		Score: result.Some(0), Latency: result.Some(5), Cost: result.Some(6), Tokens: result.Some(7), Word: "partial",
	}}
	for _, value := range []reflect.Value{reflect.ValueOf(full), reflect.ValueOf(full.Facts)} {
		for field, set := range value.Fields() {
			if field.IsExported() && set.IsZero() {
				t.Errorf("the row lacks %s", field.Name)
			}
		}
	}
	rows := Rows{full, {}, {Facts: Facts{Weight: 1}}}
	var read Rows
	if stored, _ := rows.MarshalBinary(); read.UnmarshalBinary(stored) != nil || !slices.Equal(read, rows) {
		t.Errorf("got %+v", read)
	}
}
