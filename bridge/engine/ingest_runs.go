package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/series"
)

// needRuns refuses an entry for as long as some of its runs are in the archive.
func (in *ingester) needRuns(keys []runs.Key) *refusal.Error {
	in.out.NeededRuns = in.runs.ToRevive(keys, in.retainedSince())
	if in.out.NeededRuns == nil {
		return nil
	}
	return refusal.New(refusal.NeedsRuns, "earlier runs are needed from the archive")
}

// runOf returns a run, which it opens if need be.
func (in *ingester) runOf(scope series.Scope, name string) *runs.Run {
	if run := in.runs.Get(runs.Key{Scope: scope, Name: name}); run != nil {
		return run
	}
	return in.runs.Open(runs.Key{Scope: scope, Name: strings.Clone(name)})
}

func (in *ingester) addToRun(s *seriesState, o *series.Observation, id series.ID, u *uploadState) {
	run := u.run
	if run == nil || run.Name != o.Run || run.Scope != s.Scope {
		run = in.runOf(s.Scope, o.Run)
		u.run = run
	}
	onlyReviews := run.Reviewed || !run.Open
	run.Reviewed = onlyReviews && o.Facts.Pair != series.Unpaired

	// No limit counts the room that is set aside for rows, so an upload gets no more than it could fill.
	parts, expected := len(run.Parts), min(s.lastRunRows, u.Count-u.reservedRows)
	if u.rowCounts != nil && run.Part(s.Key) == nil {
		expected = u.rowCounts.of(s.Key, run.Name)
	}
	in.runs.Update(run, func() {
		run.Open = true
		run.Add(s.Key, o, id, u.request, expected)
	})
	u.reservedRows += expected * (len(run.Parts) - parts)
}

// finishRuns applies what an upload says about its runs, and completes those that it ends.
func (in *ingester) finishRuns(u *uploadState) {
	var ended []*runs.Run
	sharded := u.Shard.Of > 0
	for _, run := range in.runsOf(u.Upload) {
		if len(u.resent) > 0 {
			run.Renew(u.resent, u.request)
		}
		run.Request, run.Touched = u.request, in.env.Now
		if u.Whole() {
			in.replaceRetried(run, u.request)
		}
		if sharded {
			run.AddShard(u.Shard)
		}
		switch {
		case !run.Open:
		case u.Complete || sharded && run.ShardsMissing() == 0:
			ended = append(ended, run)
		default:
			in.runs.Await(run, in.env.Uptime(), in.Settings.runSettle())
		}
	}
	in.complete(ended)
	in.runs.EvictIfLarge()
}

// runsOf returns the runs that an upload names. With the last of a file's parts, it returns those of the others too.
func (in *ingester) runsOf(u *ingest.Upload) (named []*runs.Run) {
	lastPart := u.Token != 0 && u.Whole()
	inEarlierPart := func(run *runs.Run) bool { return lastPart && run.Request == u.Token }
	for _, key := range u.Runs {
		run := in.runs.Get(key)
		if run == nil && u.Shard.Of > 0 { // a shard with nothing in it still counts as arrived
			run = in.runs.Open(key)
		}
		if run != nil && !inEarlierPart(run) {
			named = append(named, run)
		}
	}
	for i := 0; lastPart && i < len(in.runs.InMemory); i++ {
		if run := in.runs.InMemory[i]; inEarlierPart(run) {
			named = append(named, run)
		}
	}
	return named
}

// replaceRetried lets a retried job's cases stand in for those that it sent before.
func (in *ingester) replaceRetried(run *runs.Run, request uint64) {
	in.runs.Update(run, func() {
		for _, id := range run.Replace(request) {
			in.ids.Forget(id, in.env.Now)
			run.Open, run.Reviewed = true, false
		}
	})
}

// complete shows runs to the rules, the oldest first.
func (in *ingester) complete(ended []*runs.Run) {
	slices.SortStableFunc(ended, func(a, b *runs.Run) int { return cmp.Compare(a.Time, b.Time) })
	groups := scopeGroups{}
	for _, run := range ended {
		in.runs.Update(run, func() { run.Open = false })
		run.Touched = in.env.Now
		if len(run.Parts) == 0 {
			continue
		}
		run.Seal()
		again := run.Ref.Order != 0
		if !again {
			in.runs.Completed++
			in.env.CompletedRuns = in.runs.Completed
			run.Ref, run.FirstTime = runs.Ref{Order: in.runs.Completed, Began: in.env.Now}, run.Time
		}
		completed, shares := in.rules.divide(run, again, groups)
		in.series.noteRun(completed)
		for _, share := range shares {
			share.judge(completed)
		}
		in.out.Completed = append(in.out.Completed, run.Summary())
	}
}
