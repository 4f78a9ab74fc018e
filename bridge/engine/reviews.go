package engine

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// maxVerdicts is how many verdicts at least are remembered for the other side's to be paired with.
const maxVerdicts = 500_000

// reviews remembers verdicts by case, for as long as some rule measures disagreement.
type reviews struct {
	// When Recent is full it replaces Older.
	Recent, Older map[series.ID]verdict
}

type verdict struct {
	_      struct{} `cbor:",toarray"`
	Pass   result.Verdict
	Time   result.Time
	Series string // the key of a judge's; empty for a person's
	Paired bool
}

func (rs *reviews) get(id series.ID) verdict {
	if v, ok := rs.Recent[id]; ok {
		return v
	}
	return rs.Older[id]
}

func (rs *reviews) put(id series.ID, v verdict) {
	if rs.Recent == nil || len(rs.Recent) >= maxVerdicts {
		rs.Recent, rs.Older = map[series.ID]verdict{}, rs.Recent
	}
	rs.Recent[id] = v
}

// review pairs a verdict with the other side's on the same case. A person need
// not repeat the suite, env, labels or run: the pair counts in the judge's series.
func (e *Engine) review(n *node, r *result.Result, in *intake) {
	if !e.reviewing || r.Case == "" || r.Pass == result.NoVerdict {
		return
	}
	mine := verdict{Pass: r.Pass, Time: r.Time}
	if !r.Human {
		mine.Series = n.Key
	}
	caseID := func(run string) series.ID {
		return hashID([]byte(r.Subject + result.Separator + r.Check + result.Separator + r.Case + result.Separator + run))
	}
	id := caseID(r.Run)
	other := e.Reviews.get(id)
	if !r.Human && r.Run != "" { // a review that names no run is of the case's latest
		if latest := caseID(""); other.Pass == result.NoVerdict && e.Reviews.get(latest).Series == "" {
			id, other = latest, e.Reviews.get(latest)
			e.Reviews.put(caseID(r.Run), mine)
		} else {
			e.Reviews.put(latest, mine)
		}
	}
	switch opposite := other.Pass != result.NoVerdict && (other.Series == "") != r.Human; {
	case opposite && other.Paired:
	case !opposite:
		e.Reviews.put(id, mine)
	default:
		judge := mine
		if r.Human {
			judge = other
		}
		judge.Paired = true
		e.Reviews.put(id, judge)
		e.countPair(e.bySeries[e.currentKey(judge.Series)], r, max(mine.Time, other.Time), mine.Pass == other.Pass, in)
	}
}

func (e *Engine) countPair(n *node, r *result.Result, at result.Time, agreed bool, in *intake) {
	if n == nil {
		return
	}
	pair := series.Disagreed
	if agreed {
		pair = series.Agreed
	}
	var o series.Observation
	o.ObservePair(&result.Result{Check: n.Check, Case: r.Case, Reason: r.Reason, URL: r.URL, Time: at}, pair, e.Now)
	o.History = o.History || in.upload.Imported
	if key := (RunKey{n.Scope, r.Run}); e.byRun[key] != nil && r.Suite == n.Suite && r.Env == n.Env {
		o.Run = r.Run
		e.addToRun(n, &o, series.ID{}, in)
	}
	for _, g := range n.groups {
		if g.rule.ComparesReviews() && (g.kind() == rules.KindRun || g.kind() == rules.KindWindow) {
			e.observe(g, n, &o)
		}
	}
}
