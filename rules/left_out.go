package rules

import (
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
)

// LeftOut sums up the results that belonged to a group, but passed the series limit.
type LeftOut struct {
	// Time is that of the latest, and Runs are the latest runs that had any.
	Time result.Time
	Runs []string
}

// maxLeftOutRuns is more runs than one group is likely to have open at once.
const maxLeftOutRuns = 32

// NoteLeftOut records that a result of the group was dropped at the series limit.
func (g *Group) NoteLeftOut(r *result.Result, at result.Time) {
	if g.LeftOut == nil {
		g.LeftOut = &LeftOut{}
	}
	g.LeftOut.Time = max(g.LeftOut.Time, at)
	if r.Run != "" && !slices.Contains(g.LeftOut.Runs, r.Run) {
		g.LeftOut.Runs = AppendLatest(g.LeftOut.Runs, strings.Clone(r.Run), maxLeftOutRuns)
	}
}

// allowForLeftOut changes an evaluation if some of its results were dropped at the series limit.
// Those may be the failing ones, so an ok does not end an incident. A breach still counts, with
// a note. Otherwise one sender that passes the limit would keep the group from ever firing.
func (g *Group) allowForLeftOut(ev *Evaluation) {
	missed := g.LeftOut.Time >= ev.From
	if ev.Run != "" {
		missed = slices.Contains(g.LeftOut.Runs, ev.Run)
	} else if ev.To <= ev.From { // it is of no span of time
		missed = g.Env().Now.Sub(g.LeftOut.Time) <= MaxLateness
	}
	switch lead := ev.Leading(); {
	case !missed:
	case ev.Outcome == OK && g.Incident != 0:
		ev.Outcome = InsufficientData
		lead.Conclude(InsufficientData, Incomplete)
	case ev.Outcome == Breach && lead.Cause == nil:
		lead.Note = strings.TrimPrefix(lead.Note+"; other results were left out at the series limit", "; ")
	}
}

// Incomplete is the cause of an evaluation that would have been ok.
var Incomplete = &Cause{Code: 27, Explain: Says(
	"some of its results were left out at the series limit, so the rest do not count as ok; raise --storage.max-series, or remove a slice")}
