package rules

import (
	"reflect"
	"testing"

	"github.com/qualm/qualm/exporter/result"
)

var causes = NewCauseTable(nil)

var fullEvaluation = Evaluation{
	Since: 1e18, At: 2e18, Outcome: Breach, State: Firing, Breaches: 1000, Marked: true, Run: "night", From: 5, To: 3e18, Lead: 1,
	Findings: []Finding{{}, {
		Outcome: Breach, Cause: OtherJudge, Origin: Learned, Unit: 2, Op: Equal, Measure: "score(tone)",
		Value: result.Some(0.1), Limit: result.Some(0), Baseline: result.Some(-1e15), Z: result.Some(99),
		Samples: 1, BaselineSamples: 2, Errors: 3, Need: 4, Source: "good", Note: "größer",
		Regression: &Change{Evidence: 0.5, Onset: 7, Size: result.Some(-0.2), Slice: result.Labels{{Name: "language", Value: "de"}}, AcrossTheBoard: true, BrokenCases: 300},
	}},
}

func TestEveryFieldOfAnEvaluationIsStored(t *testing.T) {
	lead := fullEvaluation.Leading()
	for _, value := range []reflect.Value{reflect.ValueOf(fullEvaluation), reflect.ValueOf(*lead), reflect.ValueOf(*lead.Regression)} {
		for field, set := range value.Fields() {
			if field.IsExported() && set.IsZero() {
				t.Errorf("fullEvaluation lacks %s", field.Name)
			}
		}
	}
	stored := string(fullEvaluation.Append(nil))
	var read Evaluation
	if rest, err := read.Decode(stored+"next", causes); err != nil || rest != "next" || !reflect.DeepEqual(read, fullEvaluation) {
		t.Errorf("got %q, %v and %+v", rest, err, read)
	}
	for size := range len(stored) {
		if _, err := read.Decode(stored[:size], causes); err == nil {
			t.Errorf("an evaluation cut after %d bytes was read", size)
		}
	}
}

func FuzzEvaluation(f *testing.F) {
	f.Add(string(fullEvaluation.Append(nil)))
	f.Fuzz(func(t *testing.T, data string) {
		var first, second Evaluation
		if _, err := first.Decode(data, causes); err != nil {
			return
		}
		stored := string(first.Append(nil))
		if rest, err := second.Decode(stored, causes); err != nil || rest != "" || string(second.Append(nil)) != stored {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
