package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/exporter/result"
)

// Severities lists how bad an alert can be, the mildest first.
var Severities = []string{"info", "warning", "critical"}

// AlertLabels are the labels that qualm itself puts on alerts.
var AlertLabels = []string{"alertname", "project", "severity", "owner", "incident", "notice", "kind", "occurrence", "measure"}

// ValidLabelName reports whether every Prometheus and Alertmanager takes the name.
func ValidLabelName(name string) bool {
	return model.LegacyValidation.IsValidLabelName(name) && !strings.HasPrefix(name, model.ReservedLabelPrefix)
}

// Rule is a rule that rulefmt has checked. It never changes.
type Rule struct {
	Name string
	Traits
	Trigger Trigger
	Needs   Needs
	Policy  AlertPolicy

	// Match is the matchers as written. SeriesMatchers are those on a series'
	// labels, and ResultMatchers the others, which only some kinds allow.
	Match                          []string
	SeriesMatchers, ResultMatchers labels.Matchers
	By                             []string

	Severity string
	// Labels go on each alert beside the group's; the owner is among them.
	Labels, Annotations result.Labels

	// Overrides has the rule as it applies to certain checks.
	Overrides map[string]*Rule
}

// Needs says what a trigger depends on.
type Needs struct {
	// Checks are those that it names.
	Checks []string
	// Pin says that it uses the pinned run if there is one; RequiresPin, that it
	// has no other baseline, unless it has a Fallback.
	Pin, RequiresPin, Fallback bool
	// Baseline says in a sentence what else it compares with, if anything.
	Baseline string
	// Reviews says that it compares people's verdicts with judges'.
	Reviews bool
	// Text says that it reads reasons and errors.
	Text bool
	// Days is how many past days of each series must stay in memory.
	Days int
	// FillFrom returns the earliest arrival that a fill needs. Nil means all of retention.
	FillFrom func(now result.Time) result.Time
}

// For returns the rule as it applies to a check's groups.
func (r *Rule) For(check string) *Rule { return cmp.Or(r.Overrides[check], r) }

// ComparesReviews reports whether the rule, or an override, measures disagreement.
func (r *Rule) ComparesReviews() bool {
	for _, override := range r.Overrides {
		if override.Needs.Reviews {
			return true
		}
	}
	return r.Needs.Reviews
}

// GroupsLike reports whether two versions of a rule make the same groups, so
// that an edit can keep their streaks and incidents.
func (r *Rule) GroupsLike(other *Rule) bool {
	sameBy := slices.Equal(slices.Sorted(slices.Values(r.By)), slices.Sorted(slices.Values(other.By)))
	return r.Key == other.Key && sameBy && r.Trigger.SameGroups(other.Trigger)
}

// SelectsLike reports whether two versions of a rule have the same matchers and override the same checks.
func (r *Rule) SelectsLike(other *Rule) bool {
	return slices.Equal(r.Match, other.Match) && slices.Equal(r.overriddenChecks(), other.overriddenChecks())
}

func (r *Rule) overriddenChecks() []string { return slices.Sorted(maps.Keys(r.Overrides)) }

// RepeatDue reports whether a further breach is to be announced, so long after the last notification.
func (r *Rule) RepeatDue(ev *Evaluation, sinceLast time.Duration) bool {
	return r.Policy.Repeats && sinceLast >= cmp.Or(r.Policy.RepeatEvery, r.Trigger.RepeatInterval(ev))
}
