package engine

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// observe resolves a result's outcome. In entries of format 1, yes is always a pass.
func (in *ingester) observe(o *series.Observation, r *result.Result) {
	check := in.Settings.Checks.Get(r.Check)
	if in.Format < 2 && check.IsAnswer(r) {
		r.Pass = result.GradeVerdict(r.Grade)
	}
	o.Observe(r, check, in.env.Now)
}

// noteFirstAnswer comes before a series' first answer is counted. Verdicts that it
// already has are taken to be answers from before the upgrade, when yes was a pass.
func (in *ingester) noteFirstAnswer(s *seriesState, yes string) {
	s.Yes = yes
	if s.HasVerdicts() {
		in.rules.followDirection(s)
	} else {
		s.YesFails = in.Settings.Checks.Get(s.Check).YesFails(s.Check)
	}
}

// tellAssumption tells the sender what is taken to be good in a series that has had its first score or verdict.
func (in *ingester) tellAssumption(s *seriesState) {
	if len(in.out.Assumptions) >= maxWarnings {
		return
	}
	if text := in.Settings.Checks.Assumption(&s.Series); text != "" && !slices.Contains(in.out.Assumptions, text) {
		in.out.Assumptions = append(in.out.Assumptions, text)
	}
}

// followDirection reads the past of a series with answers anew if yes has changed its meaning, and so that
// of its check's other slices. Otherwise the change would look like a collapse, or like a recovery.
func (set *RuleSet) followDirection(changed *seriesState) {
	yesFails := set.Settings.Checks.Get(changed.Check).YesFails(changed.Check)
	if changed.YesFails == yesFails {
		return
	}
	scope := set.series.byScope[changed.Scope]
	for _, s := range scope.series {
		if s.Check == changed.Check && s.YesFails != yesFails {
			s.Yes = changed.Yes
			s.SwapVerdicts()
		}
	}
	if scope.pin != nil {
		scope.pin = scope.pin.WithSwappedVerdicts(changed.Check)
		set.makeAllDue()
	}
	for _, r := range set.all {
		begun := r.Rebuilding && r.FillBefore == set.seq
		if r.Enabled && !r.Rule.OwnGroups && r.Rule.Matches(&changed.Identity) && !begun {
			r.SetKind(r.Rule)
			r.Rebuilding = true
			set.startRebuild(r)
		}
	}
}

// followDirections is called when `checks` may have changed.
func (set *RuleSet) followDirections() {
	for _, s := range set.series.all {
		if s.Yes != "" {
			set.followDirection(s)
		}
	}
}

// failingOnYes returns the checks in which yes is a failure.
func (set *SeriesSet) failingOnYes() map[subjectCheck]bool {
	checks := map[subjectCheck]bool{}
	for _, s := range set.all {
		if s.YesFails {
			checks[subjectCheck{s.Subject, s.Check}] = true
		}
	}
	return checks
}
