package rules

import (
	"bytes"
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

const (
	usualEvaluationBytes = 48
	// logBytes is how much of its past a group gathers before that goes to the
	// archive. With the last evaluation it still fits a buffer of 1 KiB.
	logBytes = 1<<10 - 3*usualEvaluationBytes
)

// Log holds a group's latest evaluations. Earlier ones go to the archive.
type Log struct {
	// Encoded has the evaluations one after another. The last begins at LastStart.
	Encoded   []byte
	LastStart int32
	// Archived says that the archive has earlier ones.
	Archived bool
	// Last sums up the last one. Its At is zero if there has been none.
	Last Summary
}

// Summary is as much of an evaluation as the next one needs to know.
type Summary struct {
	Since, At     result.Time
	Breaches      uint16
	Outcome       Outcome
	State         State
	Cause         uint8
	Marked, OfRun bool
}

func (s *Summary) set(ev *Evaluation) {
	s.Since, s.At, s.Breaches = ev.Since, ev.At, uint16(ev.Breaches)
	s.Outcome, s.State, s.Cause = ev.Outcome, ev.State, ev.Leading().Cause.StoredCode()
	s.Marked, s.OfRun = ev.Marked, ev.Run != ""
}

// repeatedBy reports whether the next evaluation says nothing new, so that both can be
// kept as one. Each run that has results for the group keeps an evaluation of its own.
func (s *Summary) repeatedBy(ev *Evaluation) bool {
	mergeable := ev.Run == "" && !s.OfRun || ev.Outcome == Missing
	sameStreak := ev.Breaches == int(s.Breaches) || ev.State != Pending
	return mergeable && sameStreak && ev.Outcome == s.Outcome && ev.State == s.State &&
		ev.Marked == s.Marked && ev.Leading().Cause.StoredCode() == s.Cause
}

// Earlier returns the encoded evaluations before the last.
func (l *Log) Earlier() []byte { return l.Encoded[:l.LastStart] }

// ReadLast sets ev to the group's last evaluation, whose At is zero if there has been none.
func (g *Group) ReadLast(ev *Evaluation) {
	ev.Reset()
	if encoded := g.Log.Encoded[g.Log.LastStart:]; len(encoded) > 0 {
		if _, err := ev.Decode(string(encoded), g.Env().Causes); err != nil {
			panic(err) // the group wrote it itself
		}
	}
}

// record makes an evaluation the group's last. A run that is judged again replaces its earlier one.
func (g *Group) record(ev *Evaluation, again bool) {
	log, now := &g.Log, g.Env().Now
	ev.Since, ev.At = now, now
	switch {
	case log.Last.At == 0:
	case log.Last.repeatedBy(ev):
		ev.Since = log.Last.Since
	case !again || g.lastRunName() != ev.Run:
		log.LastStart = int32(len(log.Encoded))
		if log.LastStart >= logBytes {
			g.archiveLog()
		}
	}
	log.Last.set(ev)
	log.Encoded = ev.Append(slices.Grow(log.Earlier(), usualEvaluationBytes))
}

func (g *Group) lastRunName() string {
	var last Evaluation
	g.ReadLast(&last)
	return last.Run
}

// recordStateChange logs a change of state that a person or an edit made.
func (g *Group) recordStateChange() {
	if g.Log.Last.At == 0 || g.Log.Last.State == g.Streak.State {
		return
	}
	var ev Evaluation
	g.ReadLast(&ev)
	ev.Run, ev.Marked = "", true
	ev.State, ev.Breaches = g.Streak.State, len(g.Streak.Breaches)
	g.record(&ev, false)
}

// archiveLog hands the evaluations before the last to the archive.
func (g *Group) archiveLog() {
	log := &g.Log
	if log.LastStart == 0 {
		return
	}
	g.Instance.Sink.Archive(g, bytes.Clone(log.Earlier()))
	log.Encoded = append(log.Encoded[:0], log.Encoded[log.LastStart:]...)
	log.LastStart, log.Archived = 0, true
}
