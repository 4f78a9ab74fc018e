// Package source keeps how far each polled system has been read. The polling itself is in source/poller.
package source

import (
	"github.com/qualm/qualm/bridge/dedup"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Set has the state of each source, by its name.
type Set map[string]State

// State is how the polling of one source stands.
type State struct {
	Cursor   Cursor
	Failures uint64
}

// Cursor says how far a source has been read, by the times of its scores. It is stored in the journal.
type Cursor struct {
	// Began is when the source was first polled. Scores from before are imported as history.
	Began result.Time `cbor:"Began"`
	// Until is up to when it has been read.
	Until result.Time `cbor:"Until"`
	// Settled is up to when it was read long enough afterwards to have found every score.
	Settled result.Time `cbor:"Settled"`
	// Sweeps go over the settled time again, for scores that were dated back.
	Sweeps [2]Sweep `cbor:"Sweeps"`
}

// Sweep is one kind of pass over the past.
type Sweep struct {
	Due result.Time `cbor:"Due"`
	// At is how far the pass that is under way has come, or 0.
	At result.Time `cbor:"At"`
}

// Poll is the outcome of polling a source. It is stored in the journal.
type Poll struct {
	Source string  `cbor:"Source"`
	Cursor *Cursor `cbor:"Cursor"`
	Failed bool    `cbor:"Failed"`
}

// Apply records a poll.
func (s Set) Apply(p *Poll) {
	state := s[p.Source]
	if p.Cursor != nil {
		state.Cursor = *p.Cursor
	}
	if p.Failed {
		state.Failures++
	}
	s[p.Source] = state
}

// ResetCounters sets the counts of failures to zero.
func (s Set) ResetCounters() {
	for name, state := range s {
		s[name] = State{Cursor: state.Cursor}
	}
}

// ResultID is what a polled result is remembered by. Unlike a result's own id it
// leaves out the subject, since a trace may be renamed between two polls.
func ResultID(source, id string) series.ID {
	return dedup.Hash([]byte(result.Separator + result.Separator + source + result.Separator + id))
}
