package rulefmt

import (
	"strings"
	"testing"
)

func TestRegressionRulesRestateThemselvesOrNameTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		`regression: {}`: "when pass_rate has become worse than its learned baseline, as a whole or for one value of a label, at a cost of 1 false alarm a year in all",
		`regression: {measure: cost, baseline: pinned, false_alarms_per_year: 12}`: "when cost has become worse than the pinned run, as a whole or for one value of a label, at a cost of 12 false alarms",

		`regression: {measure: tokens}`:          `regression.measure: "tokens" is unknown; write pass_rate, score, cost, latency, error_rate, skip_rate or grades`,
		`regression: {baseline: previous}`:       "write learned, pinned or auto",
		`regression: {false_alarms_per_year: 0}`: "write from 0.001 to 10000",
		`regression: {min_change: 5}`:            "such as 0.05 for 5 points",
		`regression: {}, streak: 3`:              "streak: is only for other kinds than `regression`",
		`regression: {}, when: score < 1`:        "make two rules of them",
	} {
		var got string
		if rule, err := compileText(text); err != nil {
			got = err.Error()
		} else {
			got = rule.Sentence()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s:\ngot  %s\nwant %s", text, got, want)
		}
	}
}
