package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

const (
	shardWait = 6 * time.Hour
	// Limits on the runs that are open at one time.
	maxOpenRuns  = 100_000
	maxOpenBytes = 2 << 30
	// A completed run stays in memory for a while, since more of it may come.
	residentFor      = 10 * time.Minute
	maxResidentBytes = 16 << 20
	// maxArchived is how many earlier runs can be reopened or pinned.
	maxArchived = 1_000_000
	runBytes    = 512 // of a run with no results, roughly
)

// RunKey names a run.
type RunKey struct {
	series.Scope
	Name string `json:"run"`
}

func (k RunKey) hash() series.ID { return hashID([]byte(k.Key() + k.Name)) }

// RunRef finds a run in the archive.
type RunRef struct {
	_ struct{} `cbor:",toarray"`
	// Order numbers the runs as they first completed; Began is when this one did.
	Order uint64
	Began result.Time
	// Revision tells the run from an earlier copy of itself.
	Revision uint64
}

// Run is a run with its progress.
type Run struct {
	series.Run
	Ref  RunRef
	Open bool
	// Reviewed says that only people's reviews have reopened it.
	Reviewed bool `cbor:",omitempty"`
	// FirstTime is the run's time when it first completed. More results later do not make it a newer run.
	FirstTime result.Time
	Touched   result.Time // when a request last named it
	Due       result.Time // when it settles, on the uptime clock
	Request   uint64      // the last that named it
	Shards    int
	ShardsIn  []int
}

// Key returns the run's name.
func (r *Run) Key() RunKey { return RunKey{r.Scope, r.Name} }

func (r *Run) addShard(s Shard) {
	if r.Shards != s.Of {
		r.Shards, r.ShardsIn = s.Of, nil
	}
	if i, found := slices.BinarySearch(r.ShardsIn, s.Index); !found {
		r.ShardsIn = slices.Insert(r.ShardsIn, i, s.Index)
	}
}

func (r *Run) shardsMissing() int { return r.Shards - len(r.ShardsIn) }

// runLoad is what the runs in memory amount to.
type runLoad struct{ open, openBytes, completedBytes int }

func (l *runLoad) count(run *Run, sign int) {
	if run.Open {
		l.open, l.openBytes = l.open+sign, l.openBytes+sign*run.Bytes
	} else {
		l.completedBytes += sign * (run.Bytes + runBytes)
	}
}

func (e *Engine) setOpen(run *Run, open bool) {
	e.runLoad.count(run, -1)
	run.Open = open
	e.runLoad.count(run, 1)
}

func (e *Engine) indexRuns() {
	e.byRun, e.runLoad = make(map[RunKey]*Run, len(e.Runs)), runLoad{}
	for _, run := range e.Runs {
		e.indexRun(run)
	}
}

func (e *Engine) indexRun(run *Run) {
	run.Reindex()
	e.byRun[run.Key()] = run
	e.runLoad.count(run, 1)
}

// revive brings runs back from the archive, unless they have changed since they were read.
// One that comes with no name is no longer there, and is forgotten.
func (e *Engine) revive(runs []*Run) {
	for _, run := range runs {
		if run.Name == "" {
			maps.DeleteFunc(e.Archived, func(_ series.ID, ref RunRef) bool { return ref == run.Ref })
		} else if hash := run.Key().hash(); e.Archived[hash] == run.Ref {
			delete(e.Archived, hash)
			run.Touched, e.Runs = e.Now, append(e.Runs, run)
			e.indexRun(run)
		}
	}
}

// StillArchived returns those of the runs that are in the archive, as they were.
func (e *Engine) StillArchived(refs []RunRef) []RunRef {
	archived := make(map[RunRef]bool, len(refs))
	for _, ref := range refs {
		archived[ref] = false
	}
	for _, ref := range e.Archived {
		if _, wanted := archived[ref]; wanted {
			archived[ref] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(refs), func(ref RunRef) bool { return !archived[ref] })
}

// needRuns refuses an entry for as long as some of its runs are in the archive.
func (e *Engine) needRuns(keys []RunKey) *Refusal {
	var archived []RunRef
	for _, key := range keys {
		// A run whose time is up is as good as gone, though the hourly sweep has yet to drop it.
		if ref, ok := e.Archived[key.hash()]; ok && e.byRun[key] == nil && ref.Began >= e.Now.Add(-e.Settings.retention()) {
			archived = append(archived, ref)
		}
	}
	if archived == nil {
		return nil
	}
	return &Refusal{Problem: NeedsRuns, Message: "earlier runs are needed from the archive", Runs: archived}
}

func (e *Engine) admitRuns(keys []RunKey) *Refusal {
	fresh := 0
	for _, key := range keys {
		if run := e.byRun[key]; run == nil || !run.Open {
			fresh++
		}
	}
	if fresh > 0 && (e.runLoad.open+fresh > maxOpenRuns || e.runLoad.openBytes > maxOpenBytes) {
		refusal := refuse(TooMany, "the project would pass its limit of %d open runs, or %d GiB of them; open ones go on. "+
			"Complete runs with complete=true, and leave `run` out for live traffic", maxOpenRuns, maxOpenBytes>>30)
		refusal.RetryAfter = time.Minute
		return refusal
	}
	return e.needRuns(keys)
}

func (e *Engine) openRun(key RunKey) *Run {
	run := &Run{Run: series.Run{Scope: key.Scope, Name: key.Name}, Open: true}
	delete(e.Archived, key.hash())
	e.Runs = append(e.Runs, run)
	e.indexRun(run)
	return run
}

func (e *Engine) addToRun(n *node, o *series.Observation, id series.ID, in *intake) {
	run := in.run
	if run == nil || run.Name != o.Run || run.Scope != n.Scope {
		if run = e.byRun[RunKey{n.Scope, o.Run}]; run == nil {
			run = e.openRun(RunKey{n.Scope, strings.Clone(o.Run)})
		}
		in.run, run.Reviewed = run, run.Reviewed || !run.Open
		e.setOpen(run, true)
	}
	run.Reviewed = run.Reviewed && o.Facts.Pair != series.Unpaired
	e.runLoad.openBytes -= run.Bytes
	// No limit counts the room that is set aside for rows, so an upload gets no more than it could fill.
	parts, expected := len(run.Parts), min(int(n.rows), in.upload.Count-in.reserved)
	run.Add(n.Key, o, id, in.request, expected)
	in.reserved += expected * (len(run.Parts) - parts)
	e.runLoad.openBytes += run.Bytes
}

// await sets when an open run completes if no more of it comes.
func (e *Engine) await(run *Run) {
	wait := e.Settings.runSettle()
	if run.shardsMissing() > 0 {
		wait = shardWait
	}
	run.Due = e.uptime().Add(wait)
	e.NextSettle = min(cmp.Or(e.NextSettle, never), run.Due)
}

// settle completes the runs for which nothing has come for long enough.
func (e *Engine) settle() {
	if e.NextSettle == 0 || e.uptime() < e.NextSettle {
		return
	}
	var due []*Run
	e.NextSettle = 0
	for _, run := range e.Runs {
		if run.Open && run.Due <= e.uptime() {
			due = append(due, run)
		} else if run.Open {
			e.NextSettle = min(cmp.Or(e.NextSettle, never), run.Due)
		}
	}
	e.complete(due)
}

func (e *Engine) limitResident() {
	if e.runLoad.completedBytes > maxResidentBytes {
		e.evictRuns(never)
	}
}

// evictRuns moves the completed runs that no request has named since a time to the archive.
func (e *Engine) evictRuns(since result.Time) {
	e.Runs = slices.DeleteFunc(e.Runs, func(run *Run) bool {
		if run.Open || run.Touched >= since {
			return false
		}
		delete(e.byRun, run.Key())
		e.runLoad.count(run, -1)
		if run.Ref.Order != 0 {
			run.Ref.Revision++
			e.Archived[run.Key().hash()], e.out.Evicted = run.Ref, append(e.out.Evicted, run)
		}
		return true
	})
}

// expireRuns forgets the archived runs that began before a time, and the oldest beyond the limit.
func (e *Engine) expireRuns(before result.Time) {
	maps.DeleteFunc(e.Archived, func(_ series.ID, ref RunRef) bool {
		return ref.Began < before || ref.Order+maxArchived <= e.Completions
	})
}
