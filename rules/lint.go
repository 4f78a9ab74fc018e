package rules

import (
	"fmt"
	"slices"

	"github.com/prometheus/alertmanager/pkg/labels"

	"github.com/qualm/qualm/exporter/series"
)

// NeverFires returns the reasons why the rule, or one of its overrides, can
// never fire, whatever results come.
func (r *Rule) NeverFires(checks series.Checks) []string {
	reasons := r.contradictions()
	if reason := r.Trigger.Impossible(r, checks, r.onlyValue("check")); reason != "" {
		reasons = append(reasons, reason)
	}
	for _, check := range r.overriddenChecks() {
		override := r.Overrides[check]
		if !r.Admits("check", check) {
			reasons = append(reasons, fmt.Sprintf("the override for %s never applies, since `match` leaves that check out", check))
		} else if reason := override.Trigger.Impossible(override, checks, check); reason != "" {
			reasons = append(reasons, "for "+check+", "+reason)
		}
	}
	return reasons
}

// AlwaysBreaches returns the reasons why the rule, or one of its overrides, breaches whatever the results are.
func (r *Rule) AlwaysBreaches() []string {
	reasons := r.Trigger.AlwaysBreaches()
	for _, check := range r.overriddenChecks() {
		for _, reason := range r.Overrides[check].Trigger.AlwaysBreaches() {
			if !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
		}
	}
	return reasons
}

// onlyValue returns the value that the matchers fix for a label, if they do.
func (r *Rule) onlyValue(label string) string {
	for _, m := range r.SeriesMatchers {
		if m.Name == label && m.Type == labels.MatchEqual {
			return m.Value
		}
	}
	return ""
}

func (r *Rule) contradictions() []string {
	all := slices.Concat(r.SeriesMatchers, r.ResultMatchers)
	for _, fixed := range all {
		if fixed.Type != labels.MatchEqual {
			continue
		}
		if fixed.Value == "" && (fixed.Name == "subject" || fixed.Name == "check") {
			return []string{fmt.Sprintf("no result has %s", fixed)}
		}
		for _, other := range all {
			if other.Name == fixed.Name && !other.Matches(fixed.Value) {
				return []string{fmt.Sprintf("no result has both %s and %s", fixed, other)}
			}
		}
	}
	return nil
}
