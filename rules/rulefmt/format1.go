package rulefmt

import (
	"slices"

	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/regression"
)

// NeedsFormat2 reports whether the rule has a key or a value that a qualm of store format 1 does not know.
func (s Spec) NeedsFormat2() bool {
	r := s.Regression
	if r == nil {
		return s.Absent == "alone"
	}
	known := &regression.Spec{Measure: r.Measure, FalseAlarmsPerYear: r.FalseAlarmsPerYear, MinChange: r.MinChange, Baseline: r.Baseline}
	return !codec.Equal(r, known) ||
		!slices.Contains([]rules.Text{"", "pass_rate", "score", "cost", "latency"}, r.Measure) ||
		!slices.Contains([]rules.Text{"", "learned", "pinned"}, r.Baseline)
}
