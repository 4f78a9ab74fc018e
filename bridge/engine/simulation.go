package engine

import (
	"bytes"

	"github.com/qualm/qualm/exporter/result"
)

// Simulation drives an engine on a made-up clock, with no journal and nobody to
// tell. It does for the engine what a server does, so both give the same events.
type Simulation struct {
	*Engine
	// Events gathers what happens, until the caller empties it.
	Events []Event
	// KeepUploads is needed if window rules may be added or changed on the way.
	KeepUploads bool

	now      result.Time
	archived map[RunRef][]byte
	uploads  []keptUpload
}

type keptUpload struct {
	seq     uint64
	arrival result.Time
	upload  Upload
	skipped []int
}

// NewSimulation loads the settings at the given time.
func NewSimulation(settings Settings, start result.Time) *Simulation {
	s := &Simulation{Engine: New(), now: start, archived: map[RunRef][]byte{}}
	s.Submit(&Entry{Term: &Term{Format: Format}, Settings: &settings})
	return s
}

// Clock returns the time.
func (s *Simulation) Clock() result.Time { return s.now }

// AdvanceTo moves the clock, running every tick on the way, one at that time included.
func (s *Simulation) AdvanceTo(t result.Time) {
	for tick := (&Entry{Tick: true}); s.NextTick() <= t; {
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
	out := s.Apply(s.Seq+1, s.now, entry)
	if out.Err != nil && out.Err.Problem == NeedsRuns {
		for _, ref := range out.Err.Runs {
			entry.Runs = append(entry.Runs, mustMode(Decode[Run](s.archived[ref])))
			delete(s.archived, ref)
		}
		return s.Submit(entry)
	}
	s.Events = append(s.Events, out.Events...)
	for _, run := range out.Evicted {
		var buf bytes.Buffer
		Encode(&buf, run)
		s.archived[run.Ref] = buf.Bytes()
	}
	if entry.Upload != nil && out.Err == nil && s.KeepUploads {
		kept := keptUpload{s.Seq, s.now, *entry.Upload, Unjudged(out.Skipped, out.LeftOut)}
		kept.upload.Results = packed{Batch: asBatch([]byte(kept.upload.Results.Batch))}
		s.uploads = append(s.uploads, kept)
	}
	if out.Reconfigured {
		s.fillWindows()
	}
	return out
}

func (s *Simulation) fillWindows() {
	for _, request := range s.FillRequests() {
		filler := request.Filler()
		for _, kept := range s.uploads {
			if kept.arrival >= request.Since && kept.seq < request.Before {
				filler.Add(kept.arrival, &kept.upload, kept.skipped)
			}
		}
		s.Submit(filler.Entry())
	}
}
