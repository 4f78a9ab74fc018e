package result

import (
	"strings"
	"testing"
)

func TestDirectionOfName(t *testing.T) {
	for want, names := range map[Direction]string{
		Higher: "helpfulness, answerRelevancy, Builtin.Correctness, QA ACCURACY, exact_match, f1, no_hallucination, non-toxic, nontoxic, bias_free, unbiased",
		Lower: "not_helpful, unhelpful, inaccurate, incorrect, is_irrelevant, non_compliant, error_rate, isToxic, negative_user_feedback, " +
			"User Distress",
		"": "hallucination, toxicity, Bias, tone, q7, , größe, error_handling, accuracy_drop, safety_violation, not_very_helpful, " +
			"low_quality, in_compliance, correctness_errors, false_positive_rate, accuracy_without_context, inference, \xff",
	} {
		for name := range strings.SplitSeq(names, ", ") {
			if got := DirectionOfName(name); got != want {
				t.Errorf("%q gives %q, want %q", name, got, want)
			}
		}
	}
}

func TestAnAnswerFollowsTheDirectionAndAVerdictDoesNot(t *testing.T) {
	lower := Check{Better: Lower}
	for _, c := range []struct {
		check Check
		r     Result
		want  Outcome
	}{
		{lower, Result{Grade: "Yes"}, Fail},
		{lower, Result{Grade: "false", Score: Some(0)}, Pass},
		{lower, Result{Grade: "correct"}, Pass},
		{lower, Result{Grade: "yes", Pass: Passed}, Pass},
		{lower, Result{Pass: Passed, Score: Some(1)}, Pass},
		{Check{}, Result{Check: "is_toxic", Grade: "true"}, Fail},
		{Check{}, Result{Check: "tone", Grade: "yes"}, Pass},
		{Check{Better: Higher}, Result{Check: "is_toxic", Grade: "true"}, Pass},
		{Check{Better: Lower, Grades: map[string]float64{"yes": 0, "no": 1}}, Result{Grade: "yes"}, Pass},
		{Check{Better: Lower, Grades: map[string]float64{"yes": 1, "no": 0}}, Result{Grade: "yes"}, Fail},
		{Check{Threshold: new(0.5), Grades: map[string]float64{"yes": 0, "no": 1}}, Result{Grade: "yes"}, Fail},
	} {
		if got := c.check.Resolve(new(c.r)); got != c.want {
			t.Errorf("%+v under %+v is %s, want %s", c.r, c.check, got, c.want)
		}
	}
}

func TestABooleanKeepsTheIDThatItHadAsAVerdict(t *testing.T) {
	before := Result{Subject: "bot", Run: "1", Case: "a", Pass: Failed, Score: Some(0)}
	now := Result{Subject: "bot", Run: "1", Case: "a"}
	now.SetBoolean(false)
	if got, want := string(new(Identifier).Derive(&now)), string(new(Identifier).Derive(&before)); got != want || now.Grade != "false" {
		t.Errorf("%+v has the id %s, want %s", now, got, want)
	}
}
