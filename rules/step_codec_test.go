package rules

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/qualm/qualm/exporter/result"
)

var fullStep = Step{
	Since: 1e18, At: 2e18, Outcome: Breach, State: Firing, Breaches: 1000, Marked: true, Run: "night", From: 5, To: 3e18, Lead: 1,
	Findings: []Finding{{}, {
		Outcome: Breach, Cause: Learning, Origin: Learned, Unit: 2, Op: Equal, Measure: "score(tone)",
		Value: result.Some(0.1), Limit: result.Some(0), Baseline: result.Some(-1e15), Z: result.Some(99),
		Samples: 1, BaselineSamples: 2, Errors: 3, Need: 4, Source: "good", Note: "größer",
		Regression: &Change{Evidence: 0.5, Onset: 7, Size: result.Some(-0.2), Slice: result.Labels{{Name: "language", Value: "de"}}, AcrossTheBoard: true, BrokenCases: 300},
	}},
}

func TestEveryFieldOfAStepIsStored(t *testing.T) {
	lead := fullStep.Leading()
	for _, value := range []reflect.Value{reflect.ValueOf(fullStep), reflect.ValueOf(*lead), reflect.ValueOf(*lead.Regression)} {
		for field, set := range value.Fields() {
			if field.IsExported() && set.IsZero() {
				t.Errorf("fullStep lacks %s", field.Name)
			}
		}
	}
	stored := string(fullStep.Append(nil))
	var read Step
	if rest, err := read.Read(stored + "next"); err != nil || rest != "next" || !reflect.DeepEqual(read, fullStep) {
		t.Errorf("got %q, %v and %s", rest, err, cmp.Diff(fullStep, read))
	}
	for size := range len(stored) {
		if _, err := read.Read(stored[:size]); err == nil {
			t.Errorf("a step cut after %d bytes was read", size)
		}
	}
}

func FuzzStep(f *testing.F) {
	f.Add(string(fullStep.Append(nil)))
	f.Fuzz(func(t *testing.T, data string) {
		var first, second Step
		if _, err := first.Read(data); err != nil {
			return
		}
		stored := string(first.Append(nil))
		if rest, err := second.Read(stored); err != nil || rest != "" || string(second.Append(nil)) != stored {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
