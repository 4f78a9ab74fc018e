package bridge

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

// RunFilter selects runs by their subject, suite, env and run.
type RunFilter struct {
	Labels result.Labels
	// Scope, if it is set, must be the run's in its empty parts too.
	Scope *series.Scope
	// Before continues a list after the run with this cursor.
	Before uint64
	Limit  int
}

func (f *RunFilter) accepts(key engine.RunKey) bool {
	if f.Scope != nil && *f.Scope != key.Scope {
		return false
	}
	labels := key.Labels()
	labels.Set("run", key.Name)
	return labels.Contains(f.Labels)
}

// Run is a run as the API lists it.
type Run struct {
	engine.RunSummary
	Pinned bool `json:"pinned"`
}

// RunPage is a page of runs: the open ones, then those that completed, the latest first.
type RunPage struct {
	Runs []Run `json:"runs"`
	// Next is the Before of the next page, if there is one.
	Next uint64 `json:"next,omitzero,string"`
}

// Runs lists runs.
func (p *Project) Runs(ctx context.Context, f RunFilter) (RunPage, error) {
	var summaries []engine.RunSummary
	var baselines []engine.Baseline
	p.Read(func(e *engine.Engine) {
		if baselines = e.Baselines(); f.Before == 0 {
			summaries = e.OpenRuns(f.accepts, f.Limit)
		}
	})
	page, open, last := RunPage{Runs: []Run{}}, len(summaries), uint64(math.MaxInt64)
	query := p.recent(summariesTable, 0)
	query.Before = number(cmp.Or(f.Before, last))
	for item, err := range p.Archive.Scan(query) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return page, err
		}
		summary, err := engine.Decode[engine.RunSummary](item.Value)
		if err != nil {
			return page, err
		}
		if !f.accepts(summary.RunKey) || slices.ContainsFunc(summaries[:open], func(s engine.RunSummary) bool { return s.RunKey == summary.RunKey }) {
			continue
		}
		if len(summaries) == f.Limit {
			page.Next = last
			break
		}
		summaries, last = append(summaries, *summary), summary.Ref.Order
	}
	for _, summary := range summaries {
		page.Runs = append(page.Runs, Run{summary, isPinned(baselines, summary.RunKey)})
	}
	return page, nil
}

func isPinned(baselines []engine.Baseline, key engine.RunKey) bool {
	return slices.ContainsFunc(baselines, func(b engine.Baseline) bool { return b.RunKey == key })
}

// LoadRun returns a copy of a run, wherever that is kept.
func (p *Project) LoadRun(ctx context.Context, key engine.RunKey) (*engine.Run, error) {
	run, ref, err := p.residentRun(ctx, key)
	if run != nil || err != nil {
		return run, err
	}
	if ref.Order != 0 {
		if run, err := p.archivedRun(ref); err != nil || !isGone(run) {
			return run, err
		}
		if borrowed, err := p.borrowRuns(ctx, []engine.RunRef{ref}); err != nil {
			return nil, err
		} else if borrowed {
			return p.LoadRun(ctx, key)
		}
	}
	return nil, &engine.Refusal{Problem: engine.NotFound, Message: fmt.Sprintf("{%s} has no run %s within retention", key.Labels(), usertext.Quote(key.Name))}
}

// RunFigures returns the figures of some checks in a run, without reading its results from the archive. A run that has gone has none.
func (p *Project) RunFigures(ctx context.Context, key engine.RunKey, checks []string) ([]engine.Figures, error) {
	run, ref, err := p.residentRun(ctx, key)
	if err != nil {
		return nil, err
	}
	if run != nil {
		return pickFigures(run.ByCheck(), checks, func(c engine.CheckFigures) (*engine.CheckFigures, error) { return &c, nil })
	}
	// A run may have thousands of checks, so only those on the way to the wanted ones are decoded.
	filed, err := get[[]cbor.RawMessage](p, checksTable, journal.DayOf(ref.Began), number(ref.Order))
	if filed == nil {
		return make([]engine.Figures, len(checks)), err
	}
	return pickFigures(*filed, checks, func(raw cbor.RawMessage) (*engine.CheckFigures, error) {
		return engine.Decode[engine.CheckFigures](raw)
	})
}

// pickFigures looks checks up in a list that is sorted by name.
func pickFigures[T any](sorted []T, checks []string, read func(T) (*engine.CheckFigures, error)) (figures []engine.Figures, err error) {
	figures = make([]engine.Figures, len(checks))
	for i, check := range checks {
		_, _ = slices.BinarySearchFunc(sorted, check, func(item T, check string) int {
			c, failure := read(item)
			if err = cmp.Or(err, failure); err != nil {
				return 0
			}
			if c.Check == check {
				figures[i] = c.Figures
			}
			return cmp.Compare(c.Check, check)
		})
	}
	return figures, err
}

// RunDetail is a run with the figures of each check.
type RunDetail struct {
	Run
	Checks []engine.RunCheck `json:"checks"`
}

// Run returns one run.
func (p *Project) Run(ctx context.Context, key engine.RunKey) (detail RunDetail, err error) {
	run, err := p.LoadRun(ctx, key)
	if err != nil {
		return detail, err
	}
	detail.RunSummary, detail.Checks = run.Summary(), run.Checks()
	p.Read(func(e *engine.Engine) { detail.Pinned = isPinned(e.Baselines(), key) })
	return detail, nil
}
