package engine

import (
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// Simulation drives an engine on a made-up clock, with no journal and nobody to
// tell. It does for the engine what a server does, so both give the same events.
type Simulation struct {
	*Engine
	// Events gathers what happens, until the caller empties it.
	Events []Event
	// KeepUploads is needed if rules that look back may be added or changed on the way.
	KeepUploads bool

	now      result.Time
	archived map[runs.Ref]*stored.Run
	uploads  []keptUpload
}

type keptUpload struct {
	*ingest.Upload
	seq              uint64
	arrival          result.Time
	skipped, leftOut []int
}

// NewSimulation loads the settings at the given time.
func NewSimulation(settings Settings, start result.Time) *Simulation {
	s := &Simulation{Engine: New(), now: start, archived: map[runs.Ref]*stored.Run{}}
	s.Submit(&Entry{Term: &Term{Format: Format}, Settings: &settings})
	return s
}

// Clock returns the time.
func (s *Simulation) Clock() result.Time { return s.now }

// AdvanceTo moves the clock, running every tick on the way, one at that time included.
func (s *Simulation) AdvanceTo(t result.Time) {
	tick := &Entry{Tick: true}
	for s.NextTick() <= t {
		s.now = max(s.now, s.NextTick())
		s.Submit(tick)
	}
	s.now = max(s.now, t)
}

// RestartAt moves the clock as if qualm had been down until then.
func (s *Simulation) RestartAt(t result.Time) {
	s.now = max(s.now, t)
	s.Submit(&Entry{Started: true, Tick: true})
}

// Submit applies an entry now.
func (s *Simulation) Submit(entry *Entry) *Output {
	out := s.Apply(s.seq+1, s.now, entry)
	if out.NeededRuns != nil {
		for _, ref := range out.NeededRuns {
			entry.Runs = append(entry.Runs, s.archived[ref])
			delete(s.archived, ref)
		}
		return s.Submit(entry)
	}
	s.Events = append(s.Events, out.Events...)
	for _, run := range out.Evicted {
		s.archived[run.Ref] = stored.FromRun(run)
	}
	if entry.Upload != nil && out.Err == nil && s.KeepUploads {
		s.uploads = append(s.uploads, keptUpload{entry.Upload.Clone(), s.seq, s.now, out.Skipped, out.LeftOut})
	}
	if out.Reconfigured {
		s.fill()
	}
	return out
}

func (s *Simulation) fill() {
	for _, request := range s.Rules.FillRequests() {
		filler := request.Filler()
		for _, kept := range s.uploads {
			if kept.arrival >= request.Since && kept.seq < request.Before {
				filler.Add(kept.arrival, kept.Upload, kept.skipped, kept.leftOut)
			}
		}
		s.Submit(filler.Entry())
	}
}

// The rest does what no entry can, for a caller that knows more than a server would.

// AdoptPin pins a run of another engine, before this one has judged anything.
func (s *Simulation) AdoptPin(run *series.Run) {
	scope := s.Series.scope(run.Scope)
	scope.pin, scope.pinnedAt = run, s.env.Now
}

// AddSeries makes the series with a key, without a result.
func (s *Simulation) AddSeries(key string) {
	if key = s.Series.currentKey(key); !s.Series.has(key) {
		s.ingester.addSeries(key)
	}
}

// Divide seals an open run, and returns it with each group's share, unjudged.
func (s *Simulation) Divide(run *runs.Run) (*rules.CompletedRun, []Share) {
	run.Seal()
	return s.Rules.divide(run, false, scopeGroups{})
}

// Complete completes the open ones among some runs, as part of the last entry.
// Unlike a request that completes them, it replaces none of their results.
func (s *Simulation) Complete(keys []runs.Key) {
	var open []*runs.Run
	for _, key := range keys {
		if run := s.Runs.Get(key); run != nil && run.Open {
			open = append(open, run)
		}
	}
	s.out = &Output{}
	s.ingester.complete(open)
	s.Events = append(s.Events, s.finish().Events...)
}

// Replace lets what a request has brought of a run stand in for the same cases from other requests.
func (s *Simulation) Replace(key runs.Key, request uint64) {
	if run := s.Runs.Get(key); run != nil {
		s.ingester.replaceRetried(run, request)
	}
}

// Release frees the results of a completed run that will be neither reopened nor pinned.
func (s *Simulation) Release(key runs.Key) {
	if run := s.Runs.Get(key); run != nil {
		s.Runs.Update(run, func() {
			run.Parts, run.Bytes, run.Ref = nil, 0, runs.Ref{} // with no Ref it stays out of the archive
			run.Reindex()
		})
	}
}
