package service

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

// Runs reads runs, and pins baselines.
type Runs struct{ project *project.Project }

// RunFilter selects runs by their subject, suite, env and run.
type RunFilter struct {
	Labels result.Labels
	// Scope, if it is set, must be the run's in its empty parts too.
	Scope *series.Scope
	// Before continues a list after the run with this cursor.
	Before uint64
	Limit  int
}

func (f *RunFilter) accepts(key runs.Key) bool {
	if f.Scope != nil && *f.Scope != key.Scope {
		return false
	}
	labels := key.Labels()
	labels.Set("run", key.Name)
	return labels.Contains(f.Labels)
}

// Run is a run as the API lists it.
type Run struct {
	runs.Summary
	Pinned bool `json:"pinned"`
}

// RunPage is a page of runs: the open ones, then those that completed, the latest first.
type RunPage struct {
	Runs []Run `json:"runs"`
	// Next is the Before of the next page, if there is one.
	Next uint64 `json:"next,omitzero,string"`
}

// List returns a page of runs.
func (s Runs) List(ctx context.Context, f RunFilter) (RunPage, error) {
	var summaries []runs.Summary
	var baselines []engine.Baseline
	s.project.Read(func(e *engine.Engine) {
		baselines = e.Series.Baselines()
		if f.Before == 0 {
			summaries = e.Runs.ListOpen(f.accepts, f.Limit)
		}
	})
	page, open, last := RunPage{Runs: []Run{}}, len(summaries), uint64(math.MaxInt64)
	_, now := position(s.project)
	for summary, err := range s.project.Archive.RunSummaries(cmp.Or(f.Before, last), now) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return page, err
		}
		reopened := func(other runs.Summary) bool { return other.Key == summary.Key }
		if !f.accepts(summary.Key) || slices.ContainsFunc(summaries[:open], reopened) {
			continue
		}
		if len(summaries) == f.Limit {
			page.Next = last
			break
		}
		summaries, last = append(summaries, *summary), summary.Ref.Order
	}
	for _, summary := range summaries {
		page.Runs = append(page.Runs, Run{summary, isPinned(baselines, summary.Key)})
	}
	return page, nil
}

func isPinned(baselines []engine.Baseline, key runs.Key) bool {
	return slices.ContainsFunc(baselines, func(b engine.Baseline) bool { return b.Key == key })
}

// Load returns a copy of a run, whether that is in memory, in the archive or on another replica.
func (s Runs) Load(ctx context.Context, key runs.Key) (*runs.Run, error) {
	run, ref := s.copyFromMemory(key)
	if run != nil {
		return run, nil
	}
	if ref.Order != 0 {
		run, err := s.project.Archive.Run(ref)
		if err != nil {
			return nil, err
		}
		if run != nil {
			return run.Load(), nil
		}
		fetched, err := s.project.FetchRuns(ctx, []runs.Ref{ref})
		if err != nil {
			return nil, err
		}
		if fetched {
			return s.Load(ctx, key)
		}
	}
	return nil, refuse(refusal.NotFound, "{%s} has no run %s within retention", key.Labels(), usertext.Quote(key.Name))
}

// copyFromMemory returns a copy of a run that is in memory, or else where the archive has it, if anywhere.
func (s Runs) copyFromMemory(key runs.Key) (run *runs.Run, ref runs.Ref) {
	s.project.Read(func(e *engine.Engine) {
		run, ref = e.Runs.Find(key)
		if run != nil {
			run = copyRun(run)
		}
	})
	if run != nil {
		run.Reindex()
	}
	return run, ref
}

// copyRun returns a deep copy, which needs Reindex before use.
func copyRun(live *runs.Run) *runs.Run {
	run := *live
	run.ShardsIn = slices.Clone(live.ShardsIn)
	run.Parts = make([]*series.Part, len(live.Parts))
	for i, part := range live.Parts {
		run.Parts[i] = &series.Part{Key: part.Key, Total: part.Total, Judges: part.Judges, Rows: slices.Clone(part.Rows)}
		run.Parts[i].Overflow.Merge(&part.Overflow)
	}
	return &run
}

// Figures returns the figures of some checks in a run, without reading its results
// from the archive. Those of a check or a run that is not there are zero.
func (s Runs) Figures(key runs.Key, checks []string) ([]runs.Figures, error) {
	run, ref := s.copyFromMemory(key)
	if run == nil {
		return s.project.Archive.RunFigures(ref, checks)
	}
	sorted := run.ByCheck()
	figures := make([]runs.Figures, len(checks))
	for i, check := range checks {
		at, found := slices.BinarySearchFunc(sorted, check, func(c runs.CheckFigures, check string) int { return cmp.Compare(c.Check, check) })
		if found {
			figures[i] = sorted[at].Figures
		}
	}
	return figures, nil
}

// Checks lists the checks of a scope's latest runs, which are given oldest first.
// A check may be listed several times. No run is read from the archive.
func (s Runs) Checks(scope series.Scope, runs []Run) (checks []string) {
	if len(runs) == 0 {
		return nil
	}
	s.project.Read(func(e *engine.Engine) {
		for _, one := range e.Series.In(scope) {
			if one.LastRun.Name != "" && one.LastRun.Time >= runs[0].Time {
				checks = append(checks, one.Check)
			}
		}
		for _, listed := range runs {
			if run, _ := e.Runs.Find(listed.Key); run != nil && run.Open {
				for _, part := range run.Parts {
					checks = append(checks, part.Check())
				}
			}
		}
	})
	return checks
}

// RunDetail is a run with the figures of each check.
type RunDetail struct {
	Run
	Checks []runs.Check `json:"checks"`
}

// Get returns one run.
func (s Runs) Get(ctx context.Context, key runs.Key) (RunDetail, error) {
	run, err := s.Load(ctx, key)
	if err != nil {
		return RunDetail{}, err
	}
	return RunDetail{Run{run.Summary(), isPinned(s.Baselines(), key)}, run.Checks()}, nil
}

// Baselines lists the pinned runs.
func (s Runs) Baselines() []engine.Baseline {
	return read(s.project, func(e *engine.Engine) []engine.Baseline { return e.Series.Baselines() })
}

// Pinned returns a scope's pinned run with its results, or nil.
func (s Runs) Pinned(scope series.Scope) *series.Run {
	return read(s.project, func(e *engine.Engine) *series.Run {
		pin, _ := e.Series.PinnedRun(scope)
		return pin
	})
}

// AllPinned returns every pinned run with its results.
func (s Runs) AllPinned() []*series.Run {
	return read(s.project, func(e *engine.Engine) []*series.Run { return e.Series.PinnedRuns() })
}

// ChangeBaseline pins a run or clears a pin, and returns the run's name.
func (s Runs) ChangeBaseline(ctx context.Context, change engine.PinChange) (string, error) {
	out, err := s.project.Submit(ctx, &engine.Entry{Pin: &change})
	if err != nil {
		return "", err
	}
	return out.Run, nil
}
