package when

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

// AlwaysBreaches points out a share that is compared with a percentage without its sign.
func (t *Trigger) AlwaysBreaches() (reasons []string) {
	for _, c := range t.conditions {
		if c.Measure.IsRatio() && c.Baseline == rules.Fixed && c.Offset > 1 && c.Op.Holds(1, c.Offset) {
			reasons = append(reasons, fmt.Sprintf("`%s` holds for any results, since %s is at most 1; write %s%% or %s",
				c.Text, c.Name, words.Number(c.Offset), words.Number(c.Offset/100)))
		}
	}
	return reasons
}

// Impossible says why too few conditions can ever breach together, if that is so.
func (t *Trigger) Impossible(r *rules.Rule, checks series.Checks, check string) string {
	if t.errorsBreach || t.onMissing == rules.Breach {
		return ""
	}
	possible, reason := 0, ""
	for i := range t.conditions {
		c := &t.conditions[i]
		why := outOfRange(r, c, checks, check)
		for j := range i {
			if earlier := &t.conditions[j]; t.require == len(t.conditions) && exclusive(c, earlier) {
				why = fmt.Sprintf("`%s` and `%s` cannot both hold", earlier.Text, c.Text)
			}
		}
		if why == "" {
			possible++
		} else {
			reason = why
		}
	}
	if possible >= t.require {
		return ""
	}
	return reason
}

func outOfRange(r *rules.Rule, c *rules.Condition, checks series.Checks, check string) string {
	if c.Check != "" && !r.Admits("check", c.Check) {
		return fmt.Sprintf("`%s` names a check that `match` leaves out", c.Text)
	}
	low, high := 0.0, math.Inf(1)
	switch scale := checks.Get(cmp.Or(c.Check, check)).Scale; {
	case c.Measure == series.Score && scale == nil:
		return ""
	case c.Measure == series.Score:
		low, high = scale[0], scale[1]
	case c.Measure.IsRatio():
		high = 1
	}
	limits := []float64{c.Offset}
	if c.Baseline != rules.Fixed {
		limits = []float64{low*c.Factor + c.Offset, min(high, result.MaxNumber)*c.Factor + c.Offset}
	}
	for _, limit := range limits {
		canEqual := c.Op == rules.Equal && (c.Baseline != rules.Fixed || low <= limit && limit <= high)
		if c.Op.Holds(low, limit) || c.Op.Holds(high, limit) || canEqual {
			return ""
		}
	}
	if math.IsInf(high, 1) {
		return fmt.Sprintf("`%s` cannot hold, since %s is never negative", c.Text, c.Name)
	}
	return fmt.Sprintf("`%s` cannot hold, since %s lies between %s and %s", c.Text, c.Name, words.Number(low), words.Number(high))
}

// exclusive reports whether no value meets both conditions.
func exclusive(a, b *rules.Condition) bool {
	if a.Name != b.Name || a.Baseline != rules.Fixed || b.Baseline != rules.Fixed {
		return false
	}
	low, high := min(a.Offset, b.Offset), max(a.Offset, b.Offset)
	return !slices.ContainsFunc([]float64{low - 1, low, (low + high) / 2, high, high + 1}, func(v float64) bool {
		return a.Op.Holds(v, a.Offset) && b.Op.Holds(v, b.Offset)
	})
}
