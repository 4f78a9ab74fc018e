package review

import (
	"slices"
	"testing"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

func TestWhichVerdictsArePaired(t *testing.T) {
	const pass, fail = result.Passed, result.Failed
	judge := func(run string, v result.Verdict) result.Result { return result.Result{Case: "c", Run: run, Pass: v} }
	person := func(run string, v result.Verdict) result.Result {
		return result.Result{Case: "c", Run: run, Pass: v, Human: true}
	}
	agreed, disagreed := []series.Pair{series.Agreed}, []series.Pair{series.Disagreed}
	for _, c := range []struct {
		name    string
		results []result.Result
		want    []series.Pair
	}{
		{"the judge first", []result.Result{judge("", pass), person("", pass)}, agreed},
		{"the person first", []result.Result{person("", fail), judge("n1", pass)}, disagreed},
		{"two judges", []result.Result{judge("", pass), judge("", fail)}, nil},
		{"two people", []result.Result{person("", pass), person("", fail)}, nil},
		{"a second review", []result.Result{judge("", pass), person("", pass), person("", fail)}, agreed},
		{"a review of the latest run", []result.Result{judge("n1", pass), judge("n2", fail), person("", pass)}, disagreed},
		{"a review of a named run", []result.Result{judge("n1", pass), judge("n2", fail), person("n1", pass)}, agreed},
		{"a review of an unknown run", []result.Result{judge("n1", pass), person("n2", pass)}, nil},
		{"no verdict", []result.Result{judge("", pass), person("", result.NoVerdict)}, nil},
		{"no case", []result.Result{{Pass: pass}, {Pass: pass, Human: true}}, nil},
	} {
		var verdicts Verdicts
		var got []series.Pair
		for i, r := range c.results {
			r.Time = result.Time(i + 1)
			key := "the judge's"
			if r.Human {
				key = "the person's"
			}
			pair, paired := verdicts.Add(&r, key)
			if !paired {
				continue
			}
			got = append(got, pair.Kind)
			if pair.Series != "the judge's" || pair.Time != r.Time {
				t.Errorf("%s: the pair is in %s series, at %d", c.name, pair.Series, pair.Time)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
