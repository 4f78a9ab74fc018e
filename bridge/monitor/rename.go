package monitor

import (
	"slices"

	"github.com/qualm/qualm/internal/rename"
)

var likenesses = []rename.Likeness[Spec]{
	{Alike: func(a, b Spec) bool { a.Name = b.Name; return a == b }},
	{Alike: func(a, b Spec) bool { return a.Suite == b.Suite && a.Schedule == b.Schedule }},
	{Alike: func(a, b Spec) bool { return a.Suite == b.Suite }, Weak: true},
}

// followRenames gives each renamed monitor its new name. Loading it is then an ordinary edit.
func (s *Set) followRenames(specs []Spec) {
	var removed []Spec
	added := slices.Clone(specs)
	for _, m := range s.All {
		before := len(added)
		added = slices.DeleteFunc(added, func(spec Spec) bool { return spec.Name == m.Spec.Name })
		if len(added) == before {
			removed = append(removed, m.Spec)
		}
	}
	for _, pair := range rename.Find(removed, added, likenesses...) {
		s.project.Warn("the monitor %q is taken for %q renamed, and keeps its runs; an alert that is open keeps the old name until it ends", pair.New.Name, pair.Old.Name)
		m, _ := s.find(pair.Old.Name)
		s.rename(m, pair.New.Name)
	}
}

func (s *Set) rename(m *Monitor, name string) {
	s.RunNumbers[name] = max(s.RunNumbers[name], s.RunNumbers[m.Spec.Name])
	m.Spec.Name = name
	// The runner reports a run under its monitor's name, so one that is under way begins again.
	if run := m.running(); run != nil {
		s.dropUnfinished(m)
		m.Runs = m.Runs[1:]
		s.startRun(m, run.StartedAt, run.Trigger)
	}
}
