package rulefmt

import (
	"slices"

	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules"
)

// Compiled is a rule as written and as compiled.
type Compiled struct {
	Spec Spec
	*rules.Rule
}

// Renamed is one rule under two names.
type Renamed struct{ Old, New string }

// PairRenamed finds the removed rules that have been added under another name.
// The closest matches are paired first. A rule that was also given other limits
// is paired only if it has a single candidate, which has no other.
func PairRenamed(removed, added []*Compiled) (pairs []Renamed) {
	removed, added = slices.Clone(removed), slices.Clone(added)
	for _, test := range []struct {
		alike  func(a, b *Compiled) bool
		unique bool
	}{{sameButForName, false}, {judgesAlike, false}, {measuresAlike, true}} {
		candidates := slices.Clone(removed)
		removed = slices.DeleteFunc(removed, func(old *Compiled) bool {
			matches := filter(added, func(r *Compiled) bool { return test.alike(old, r) })
			if len(matches) == 0 {
				return false
			}
			match := matches[0]
			if test.unique && (len(matches) > 1 || len(filter(candidates, func(r *Compiled) bool { return test.alike(r, match) })) > 1) {
				return false
			}
			pairs = append(pairs, Renamed{old.Name, match.Name})
			added = filter(added, func(r *Compiled) bool { return r != match })
			return true
		})
	}
	return pairs
}

func filter(all []*Compiled, keep func(*Compiled) bool) (kept []*Compiled) {
	for _, r := range all {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

func sameButForName(a, b *Compiled) bool {
	spec := a.Spec
	spec.Alert = b.Name
	return codec.Equal(spec, b.Spec)
}

// judgesAlike reports whether two rules differ only in how they alert on a breach.
func judgesAlike(a, b *Compiled) bool {
	judging := func(spec Spec) Spec {
		spec.Alert, spec.Project, spec.Enabled, spec.Overrides = "", "", nil, nil
		spec.Tuning = Tuning{When: spec.When, Require: spec.Require}
		return spec
	}
	return codec.Equal(judging(a.Spec), judging(b.Spec))
}

// measuresAlike reports whether two rules watch the same measures of the same groups.
func measuresAlike(a, b *Compiled) bool {
	return a.Kind == b.Kind && a.GroupsLike(b.Rule) && slices.Equal(a.Match, b.Match) && a.Trigger.SameMeasures(b.Trigger)
}
