package engine

import (
	"slices"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// mergeRemovedSlices frees the series that have a label which is no longer a slice.
// Each goes into the series that gets its results from now on, so that rules keep their baselines.
func (e *Engine) mergeRemovedSlices() {
	if e.Format < 2 {
		return
	}
	var merged []*node
	for _, n := range e.Series {
		if slices.ContainsFunc(n.Slices, e.isRemovedSlice) {
			merged = append(merged, n)
		}
	}
	if merged == nil {
		return
	}
	for _, n := range merged {
		key := e.currentKey(n.Key)
		into := e.bySeries[key]
		if into == nil {
			into = &node{Series: series.Series{Key: key}}
			e.Series = append(e.Series, into)
			e.indexNode(into)
		}
		into.Merge(&n.Series)
		into.Judged, into.Measures = into.Judged || n.Judged, into.Measures|n.Measures
		into.Touched, into.Arrived = max(into.Touched, n.Touched), max(into.Arrived, n.Arrived)
	}
	e.Series = slices.DeleteFunc(e.Series, func(n *node) bool { return slices.ContainsFunc(n.Slices, e.isRemovedSlice) })
	e.indexSeries()
	e.relink()
	e.dropEmptyGroups()
	e.wakeAll()
	e.endSliceRegressions()
}

// relearnRegressions has the regression rules learn from stored results again. They know
// a case by its series, so after a change of slices every case would seem new.
func (e *Engine) relearnRegressions() {
	for _, w := range e.Watches {
		if e.Format < 2 || !w.Enabled || w.rule.Kind != rules.KindRegression || len(w.Groups) == 0 {
			continue
		}
		w.FillBefore = e.Seq
		for _, g := range w.Groups {
			g.Unseeded = true
		}
	}
}

func (e *Engine) isRemovedSlice(l result.Label) bool {
	return !slices.Contains(e.Settings.Slices, l.Name)
}

// endSliceRegressions ends the incidents that rested on a removed slice alone.
// Their next step would see nothing wrong, and announce a recovery.
func (e *Engine) endSliceRegressions() {
	for _, w := range e.Watches {
		for _, g := range w.Groups {
			in := e.Book.Incidents[g.Incident]
			if in == nil || g.Tracker == nil || !slices.ContainsFunc(in.Evidence.Slice, e.isRemovedSlice) {
				continue
			}
			if g.Tracker.Judge(new(e.tracking(g, e.pinShares))).Outcome != rules.Breach {
				e.end(g, incident.RuleRemoved, "the slice that had regressed was removed")
				g.Memory, g.Run = rules.Memory{}, nil
				e.mark(g)
			}
		}
	}
}

// currentKey returns the key that a series' results have now, without the slices that were removed.
func (e *Engine) currentKey(key string) string {
	if e.Format < 2 || e.bySeries[key] != nil && !slices.ContainsFunc(e.bySeries[key].Slices, e.isRemovedSlice) {
		return key
	}
	id := series.ParseKey(key)
	r := result.Result{Subject: id.Subject, Suite: id.Suite, Env: id.Env, Check: id.Check, Labels: id.Slices}
	return string(series.AppendKey(nil, &r, e.Settings.Slices))
}

// currentPart returns a run's part under its current key. The run itself stays as it was stored.
func (e *Engine) currentPart(part *series.Part) *series.Part {
	key := e.currentKey(part.Key)
	if key == part.Key {
		return part
	}
	moved := *part
	moved.Key = key
	return &moved
}
