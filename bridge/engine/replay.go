package engine

import (
	"slices"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// This file is what a replay of old results needs, which knows what is still to come.

// Complete completes the open ones among some runs, as part of the last entry.
// Unlike a request that completes them, it replaces none of their results.
func (s *Simulation) Complete(keys []RunKey) {
	var open []*Run
	for _, key := range keys {
		if run := s.byRun[key]; run != nil && run.Open {
			open = append(open, run)
		}
	}
	s.out = &Output{}
	s.complete(open)
	s.Events, s.out = append(s.Events, s.out.Events...), nil
}

// Replace lets what a request has brought of a run stand in for the same cases from other requests.
func (s *Simulation) Replace(key RunKey, request uint64) {
	if run := s.byRun[key]; run != nil {
		s.replace(run, request)
	}
}

// Release frees the results of a completed run that will be neither reopened nor pinned.
func (s *Simulation) Release(key RunKey) {
	if run := s.byRun[key]; run != nil {
		s.runLoad.count(run, -1)
		run.Parts, run.Bytes, run.Ref = nil, 0, RunRef{} // with no Ref it stays out of the archive
		s.indexRun(run)
	}
}

// PinnedRuns returns the pinned runs, which may be kept and given to another engine.
func (e *Engine) PinnedRuns() []*series.Run {
	var pins []*series.Run
	for _, s := range e.Scopes {
		if s.Pin != nil {
			pins = append(pins, s.lendPin())
		}
	}
	return pins
}

// lendPin shares the parts of the pinned run, which never change, but not its index.
func (s *scope) lendPin() *series.Run {
	return &series.Run{Scope: s.Pin.Scope, Name: s.Pin.Name, Time: s.Pin.Time, Parts: s.Pin.Parts}
}

// AdoptPin pins a run of another engine, before this one has judged anything.
func (e *Engine) AdoptPin(run *series.Run) {
	run.Reindex()
	s := e.scopeOf(run.Scope)
	s.Pin, s.Pinned = run, e.Now
}

// Decided reports whether some group of a rule has had a step that was ok or
// a breach, since it last recovered.
func (e *Engine) Decided(rule string) bool {
	return slices.ContainsFunc(e.byRule[rule].Groups, func(g *group) bool {
		return g.Memory.Streak.Steps > 0 || g.Last.Outcome == rules.OK
	})
}
