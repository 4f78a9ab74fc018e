package engine

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// upload takes in one request's results, or refuses them all.
func (e *Engine) upload(u *Upload) *Refusal {
	if u.Key != (series.ID{}) && e.IDs.has(u.Key) {
		for i := range u.Count {
			e.out.Skipped = append(e.out.Skipped, i)
		}
		e.reply(u, 0)
		return nil
	}
	if refusal := cmp.Or(e.admitSeries(u), e.admitRuns(u.Runs)); refusal != nil {
		return refusal
	}
	if u.Key != (series.ID{}) {
		e.IDs.add(u.Key, e.Now)
	}
	e.markJudged(u)
	in := intake{upload: u, request: cmp.Or(u.Token, e.Seq), derived: result.Identifier{Whole: u.whole(), Shard: u.Shard.Index, Expected: u.Count}}
	index := 0
	for results := range e.lookUp(u.Results.Batch) {
		e.ready(results, &in.derived)
		for i := range results {
			e.takeOrSkip(&results[i], index, &in)
			index++
		}
	}
	e.closeUpload(&in)
	e.reply(u, in.rejected)
	return nil
}

func (e *Engine) takeOrSkip(r *staged, index int, in *intake) {
	noRoom := r.node == nil && e.lacksRoom(&r.Result)
	if noRoom && e.Format < 2 && in.upload.Lenient {
		e.out.Skipped = append(e.out.Skipped, index)
		in.rejected++
		return
	}
	if in.upload.Source != "" {
		e.IDs.add(polledID(in.upload.Source, r.ID), e.Now)
	}
	switch {
	case r.id != (series.ID{}) && !e.IDs.add(r.id, e.Now):
		e.out.Skipped = append(e.out.Skipped, index)
		in.sentAgain(&r.Result, r.id)
	case noRoom:
		e.leaveOut(index, &r.Result)
	default:
		e.take(&r.Result, r.id, r.node, in)
	}
}

// intake is what the engine keeps while it goes through one upload.
type intake struct {
	upload   *Upload
	request  uint64
	derived  result.Identifier
	again    map[series.ID]struct{} // duplicates that belong to runs
	run      *Run                   // the last one added to
	reserved int                    // rows that new parts of runs have been given room for
	rejected int                    // by the series limit of format 1
	surveys  map[*group]*groupSurvey
	o        series.Observation
}

func (in *intake) sentAgain(r *result.Result, id series.ID) {
	if r.Run == "" {
		return
	}
	if in.again == nil {
		in.again = map[series.ID]struct{}{}
	}
	in.again[id] = struct{}{}
}

func (e *Engine) reply(u *Upload, rejected int) {
	out := e.out
	out.Accepted, out.Duplicates = u.Count-len(out.Skipped), len(out.Skipped)-rejected
	e.Counters.Accepted += uint64(out.Accepted)
	e.Counters.Duplicates += uint64(out.Duplicates)
	e.Counters.History += uint64(out.History)
	e.Counters.LeftOut += uint64(len(out.LeftOut))
	for _, key := range u.Runs {
		if run := e.byRun[key]; run != nil && run.Open {
			out.OpenRuns++
		}
	}
}

// identify returns the hash under which a result is remembered, if it has one.
func (e *Engine) identify(r *result.Result, derived *result.Identifier) series.ID {
	if r.ID == "" && r.Run == "" {
		return series.ID{}
	}
	e.key = append(append(e.key[:0], r.Subject...), result.Separator...)
	e.key = append(append(e.key, r.Check...), result.Separator...)
	prefix := len(e.key)
	if e.key = append(append(e.key, r.ID...), derived.Derive(r)...); len(e.key) == prefix {
		return series.ID{}
	}
	return hashID(e.key)
}

// markJudged notes the checks that have results other than people's, before any
// of the upload counts: whether a review is an ordinary result must not depend
// on its place in a file.
func (e *Engine) markJudged(u *Upload) {
	if !u.Reviews {
		return
	}
	for _, r := range u.Results.All() {
		if !r.Human && !r.Simulated && !e.lacksRoom(r) {
			e.nodeOf(r).markJudged()
		}
	}
}

// take counts one new result in its series, its run and the groups that watch it.
// n is its series, if that has been looked up.
func (e *Engine) take(r *result.Result, id series.ID, n *node, in *intake) {
	r.Time = r.TimeOn(e.Now)
	o := &in.o
	if o.Observe(r, e.Settings.Checks.Get(r.Check), e.Now); o.History {
		e.out.History++
	} else if in.upload.Imported {
		o.History, o.Recent = true, true
	}
	if r.Simulated {
		return
	}
	if r.Human && e.families[family{r.Subject, r.Check}].isJudged() {
		e.review(nil, r, in)
		return
	}
	if n == nil {
		n = e.nodeOf(r)
	}
	if !r.Human {
		n.markJudged()
	}
	n.Touched = e.Now
	day := e.calendar.Day(r.Time)
	n.Add(o, day)
	if !o.History {
		n.Arrived = e.uptime()
	}
	if r.Run != "" {
		e.addToRun(n, o, id, in)
	}
	for _, g := range n.groups {
		e.observe(g, n, o)
	}
	for _, c := range n.coverage {
		if o.Time >= c.watch.Slot.Add(-c.shape.Over) {
			c.Window.Add(&c.shape, o)
		}
	}
	if e.noteMeasures(n, &o.Counts); n.drifting {
		e.wakeDrift(n, o, day)
	}
	e.track(n, o, in)
	e.review(n, r, in)
}

// closeUpload settles what the upload means for its runs, and completes those that are due.
func (e *Engine) closeUpload(in *intake) {
	var due []*Run
	for _, run := range e.runsOf(in.upload) {
		if len(in.again) > 0 {
			run.Renew(in.again, in.request)
		}
		run.Request, run.Touched = in.request, e.Now
		if in.upload.whole() {
			e.replace(run, in.request)
		}
		if in.upload.Shard.Of > 0 {
			run.addShard(in.upload.Shard)
		}
		if !run.Open {
			continue
		}
		if in.upload.Complete || in.upload.Shard.Of > 0 && run.shardsMissing() == 0 {
			due = append(due, run)
		} else {
			e.await(run)
		}
	}
	e.complete(due)
	e.limitResident()
}

// runsOf returns the runs that an upload names, and with the last of several parts, those of the others.
func (e *Engine) runsOf(u *Upload) []*Run {
	var runs []*Run
	lastPart := u.Token != 0 && u.whole()
	for _, key := range u.Runs {
		run := e.byRun[key]
		if run == nil && u.Shard.Of > 0 { // a shard with nothing in it still counts as arrived
			run = e.openRun(key)
		}
		if run != nil && (!lastPart || run.Request != u.Token) {
			runs = append(runs, run)
		}
	}
	if lastPart {
		runs = append(runs, slices.DeleteFunc(slices.Clone(e.Runs), func(run *Run) bool { return run.Request != u.Token })...)
	}
	return runs
}

// replace lets a retried job's cases stand in for those that it sent before.
func (e *Engine) replace(run *Run, request uint64) {
	e.runLoad.count(run, -1)
	dropped := run.Replace(request)
	for _, id := range dropped {
		e.IDs.forget(id, e.Now)
	}
	if len(dropped) > 0 {
		run.Open, run.Reviewed = true, false
	}
	e.runLoad.count(run, 1)
}
