package engine

import (
	"math"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// group is the state of one rule for one set of labels. There are many, so it
// has no room to spare, and its fields are in the order in which results need them.
type group struct {
	_     struct{} `cbor:",toarray"`
	watch *watch
	rule  *rules.Rule // with its check's overrides
	// Wake is the slot or time before which a scheduled step would repeat the last one.
	Wake    result.Time
	Windows []series.Window
	// first is the time of the members' earliest result; live says that not all were history.
	first result.Time
	live  bool
	// standIn marks an expected group whose results, if any, have other labels besides.
	standIn bool
	// Unseeded says that the tracker lacks the stored results from before the rule.
	Unseeded bool

	// Trail holds the encoded steps: the last, after so many bytes of Earlier
	// ones. Archived says that the archive has more.
	Archived bool
	Earlier  int32
	Trail    []byte
	Last     rules.Gist

	Incident incident.ID // the open one
	Newest   result.Time // of the results that took a step
	LoneAt   uint64      // Completions when a lone result last did
	Memory   rules.Memory

	Labels result.PackedLabels
	// History is when history last came, which takes no step.
	History  result.Time
	Run      *judgedRun
	TooLate  uint64
	Arrivals *rules.Arrivals
	Tracker  *rules.Tracker // a regression rule's
	// Seen is when a result last arrived, a query last returned the group, or (on the uptime clock) an event last matched.
	Seen result.Time

	members  []*series.Series
	coverage *coverage
	pinned   *pinCache
}

func (g *group) kind() rules.Kind { return g.watch.rule.Kind }

func (g *group) join(n *node) *group {
	g.members, g.pinned = append(g.members, &n.Series), nil
	if n.First != 0 && (g.first == 0 || n.First < g.first) {
		g.first = n.First
	}
	if n.Arrived < g.watch.sliced { // its results may go on under the new slice, so its silence means nothing
		return g
	}
	g.live = g.live || n.Arrived != 0
	if g.Arrivals != nil {
		g.Arrivals.Last = max(g.Arrivals.Last, n.Arrived)
	}
	return g
}

// observe shows one result to a group that watches its series.
func (e *Engine) observe(g *group, n *node, o *series.Observation) {
	if o.History {
		g.History = e.Now
	}
	switch g.kind() {
	case rules.KindRun:
		if o.Run == "" && !g.rule.Spec.RunsOnly {
			e.stepResult(g, n, o)
		}
	case rules.KindWindow:
		e.addToWindows(g, o)
	case rules.KindAbsent:
		e.arrive(g, o)
	case rules.KindEvent:
		e.matchEvent(g, o)
	}
}

// never is the Wake of a group that only a change can wake.
const never = result.Time(math.MaxInt64)
