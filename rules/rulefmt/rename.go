package rulefmt

import (
	"slices"

	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/internal/rename"
	"github.com/qualm/qualm/rules"
)

// Compiled is a rule as written and as compiled.
type Compiled struct {
	Spec Spec
	*rules.Rule
}

// PairRenamed finds the removed rules that have been added under another name.
// A rule that was also given other limits is paired only if there is no doubt.
func PairRenamed(removed, added []*Compiled) []rename.Pair[*Compiled] {
	return rename.Find(removed, added, []rename.Likeness[*Compiled]{
		{Alike: sameButForName}, {Alike: judgesAlike}, {Alike: measuresAlike, Weak: true},
	}...)
}

func sameButForName(a, b *Compiled) bool {
	spec := a.Spec
	spec.Alert = b.Name
	return codec.Equal(spec, b.Spec)
}

func judgesAlike(a, b *Compiled) bool { return a.Spec.JudgesLike(b.Spec) }

// JudgesLike reports whether two rules differ only in their names, and in how they alert on a breach.
func (s Spec) JudgesLike(other Spec) bool {
	judging := func(spec Spec) Spec {
		spec.Alert, spec.Project, spec.Enabled, spec.Overrides = "", "", nil, nil
		spec.Tuning = Tuning{When: spec.When, Require: spec.Require}
		return spec
	}
	return codec.Equal(judging(s), judging(other))
}

// measuresAlike reports whether two rules watch the same measures of the same groups.
func measuresAlike(a, b *Compiled) bool {
	return a.Kind == b.Kind && a.GroupsLike(b.Rule) && slices.Equal(a.Match, b.Match) && a.Trigger.SameMeasures(b.Trigger)
}
