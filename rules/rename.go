package rules

import (
	"reflect"
	"slices"
)

// Renamed is one rule under two names.
type Renamed struct{ Old, New *Rule }

// PairRenamed finds the removed rules that have been added under another name.
// The closest matches are paired first. A rule that was also given other limits
// is paired only if it has a single candidate, which has no other.
func PairRenamed(removed, added []*Rule) (pairs []Renamed) {
	removed, added = slices.Clone(removed), slices.Clone(added)
	for _, test := range []struct {
		alike  func(a, b *Rule) bool
		unique bool
	}{{sameButForName, false}, {judgesAlike, false}, {measuresAlike, true}} {
		candidates := slices.Clone(removed)
		removed = slices.DeleteFunc(removed, func(old *Rule) bool {
			matches := indexesOf(added, func(r *Rule) bool { return test.alike(old, r) })
			if len(matches) == 0 {
				return false
			}
			match := added[matches[0]]
			if test.unique && (len(matches) > 1 || len(indexesOf(candidates, func(r *Rule) bool { return test.alike(r, match) })) > 1) {
				return false
			}
			pairs, added = append(pairs, Renamed{old, match}), slices.Delete(added, matches[0], matches[0]+1)
			return true
		})
	}
	return pairs
}

func indexesOf(rules []*Rule, wanted func(*Rule) bool) (indexes []int) {
	for i, r := range rules {
		if wanted(r) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func sameButForName(a, b *Rule) bool {
	spec := a.Spec
	spec.Alert = b.Name
	return reflect.DeepEqual(spec, b.Spec)
}

// judgesAlike reports whether two rules differ only in how they alert on a breach.
func judgesAlike(a, b *Rule) bool {
	judging := func(spec Spec) Spec {
		spec.Alert, spec.Project, spec.Enabled, spec.Overrides = "", "", nil, nil
		spec.Tuning = Tuning{When: spec.When, Require: spec.Require}
		return spec
	}
	return reflect.DeepEqual(judging(a.Spec), judging(b.Spec))
}

// measuresAlike reports whether two rules watch the same measures of the same groups.
func measuresAlike(a, b *Rule) bool {
	sameMeasure := func(x, y Condition) bool { return x.Name == y.Name && x.Op == y.Op }
	if a.Kind != b.Kind || !a.GroupsLike(b) || !slices.Equal(a.Spec.Match, b.Spec.Match) {
		return false
	}
	switch a.Kind {
	case KindQuery:
		query := *a.Spec.Query
		query.When = b.Spec.Query.When
		return reflect.DeepEqual(query, *b.Spec.Query)
	case KindEvent:
		event := *a.Spec.Event
		event.Quiet = b.Spec.Event.Quiet
		return reflect.DeepEqual(event, *b.Spec.Event)
	case KindDrift:
		return slices.Equal(a.Drift.Measures, b.Drift.Measures)
	}
	return slices.EqualFunc(a.When.Conditions, b.When.Conditions, sameMeasure)
}
