package rules

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// GroupState is what evaluations change in a group, whatever its kind.
type GroupState struct {
	Streak Streak
	// GoodAt is the time of the results that were last found ok. A version that appeared later may have caused a breach.
	GoodAt result.Time
	// Runs and Cases are the latest that breached, while any breach counts.
	Runs  []string
	Cases []series.PackedExample
}

// JudgedRun is the last run that changed a group's state. If that run completes
// again, it is judged from Before, as if its first evaluation had never been.
type JudgedRun struct {
	Order   uint64
	Name    string
	Time    result.Time
	Outcome Outcome
	Before  GroupState
}

// Clone returns a copy that later evaluations do not change.
func (s *GroupState) Clone() GroupState {
	c := *s
	c.Streak.Breaches = slices.Clone(s.Streak.Breaches)
	c.Runs, c.Cases = slices.Clone(s.Runs), slices.Clone(s.Cases)
	return c
}

const maxRunsShown = 10

func (s *GroupState) add(p *AlertPolicy, ev *Evaluation, now result.Time, incidentOpen bool) {
	s.Streak.Add(p, ev.Outcome, now, incidentOpen)
	if ev.Outcome == Breach && ev.Run != "" {
		s.Runs = AppendLatest(s.Runs, ev.Run, maxRunsShown)
	} else if ev.Outcome == OK && s.Streak.Clean() {
		s.Runs, s.Cases, s.GoodAt = nil, s.Cases[:0], ev.From
	}
}

// KeepCase notes a lone result that breached, as evidence for an alert that may follow.
func (s *GroupState) KeepCase(o *series.Observation, badness float64) {
	s.Cases = AppendLatest(s.Cases, o.PackExample(badness), series.WorstCases)
}

// AppendLatest appends an item, and drops the earliest ones beyond the limit.
func AppendLatest[T any](list []T, item T, limit int) []T {
	return append(slices.Delete(list, 0, max(0, len(list)+1-limit)), item)
}
