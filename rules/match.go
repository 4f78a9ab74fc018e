package rules

import (
	"slices"

	"github.com/prometheus/alertmanager/pkg/labels"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Matches reports whether the rule watches a series.
func (r *Rule) Matches(id *series.Identity) bool { return r.CountMismatches(id) == 0 }

// MatchesButForCheck reports whether the rule would watch a series if it had the right check.
func (r *Rule) MatchesButForCheck(id *series.Identity) bool {
	return !slices.ContainsFunc(r.SeriesMatchers, func(m *labels.Matcher) bool {
		return m.Name != "check" && !m.Matches(id.Label(m.Name))
	})
}

// Mismatches returns the matchers that a series fails.
func (r *Rule) Mismatches(id *series.Identity) (failed []string) {
	for _, m := range r.SeriesMatchers {
		if !m.Matches(id.Label(m.Name)) {
			failed = append(failed, m.String())
		}
	}
	return failed
}

// CountMismatches returns how many matchers a series fails.
func (r *Rule) CountMismatches(id *series.Identity) (failed int) {
	for _, m := range r.SeriesMatchers {
		if !m.Matches(id.Label(m.Name)) {
			failed++
		}
	}
	return failed
}

// Admits reports whether the matchers allow a label to have a value.
func (r *Rule) Admits(label, value string) bool {
	return !slices.ContainsFunc(r.SeriesMatchers, func(m *labels.Matcher) bool { return m.Name == label && !m.Matches(value) })
}

// NamesCheck reports whether the rule watches a series and singles its check out.
func (r *Rule) NamesCheck(id series.Identity) bool {
	another := id
	another.Check = "any other check"
	named := r.Overrides[id.Check] != nil || slices.Contains(r.Needs.Checks, id.Check)
	return r.Matches(&id) && (named || !r.Matches(&another))
}

// GroupOf returns the labels of the group that a series belongs to.
func (r *Rule) GroupOf(id *series.Identity) result.Labels {
	group := make(result.Labels, 0, len(r.By))
	for _, name := range r.By {
		group.Set(name, id.Label(name))
	}
	return group
}
