// Package backtest runs the engine over old results, to show what rules would
// have done. The clock follows the data, and nothing is stored or sent.
package backtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Source is results that belong together, as those of one upload do. They may come in any order.
type Source struct {
	// Read hands each normalized result to emit.
	Read func(emit func(*result.Result) error) error
	// Stored stands in for Read, if the results are a server's.
	Stored Stored
	// Time is that of the results, if none has its own.
	Time result.Time
}

// Options say what to try, and on which results.
type Options struct {
	Settings engine.Settings
	// Since leaves earlier results out. The clock stops at Until, else at the last result.
	Since, Until result.Time
	// Pins are runs to pin as they complete. One with no subject stands for that run of every subject, suite and env.
	Pins []runs.Key
	// OnEvent, if set, gets every event in turn.
	OnEvent func(engine.Event) error
	// OnProgress, if set, is told often how many results have been read, and how far the clock has come.
	OnProgress func(read int, clock result.Time)

	pinnedBefore []*series.Run
}

// ErrNoResults says that there was nothing to try the rules on.
var ErrNoResults = errors.New("there are no results to try the rules on")

// Run tries the settings' rules on the results of the sources.
func Run(ctx context.Context, o Options, sources ...Source) (*Report, error) {
	if o.OnProgress == nil {
		o.OnProgress = func(int, result.Time) {}
	}
	t := newBuffer(slices.Concat(o.Settings.StarterRules, o.Settings.Rules))
	for _, source := range sources {
		if err := t.load(source, func() error { o.OnProgress(len(t.entries), 0); return context.Cause(ctx) }); err != nil {
			return nil, err
		}
	}
	t.sortByTime()
	entries := t.between(o.Since, o.Until)
	if all := t.entries; len(entries) == 0 && len(all) > 0 {
		return nil, fmt.Errorf("%w in that period; they are from %s to %s", ErrNoResults, all[0].time, all[len(all)-1].time)
	} else if len(entries) == 0 {
		return nil, ErrNoResults
	}
	return newReplayer(o, t, entries[0].time).play(ctx, entries)
}

// Project tries the settings' rules on a project's stored results from Since
// on, up to Until or now. Each of its pinned runs counts from when it ran.
func Project(ctx context.Context, p *service.Project, o Options) (*Report, error) {
	for _, pin := range p.Runs.AllPinned() {
		if pin.Time < o.Since {
			o.pinnedBefore = append(o.pinnedBefore, pin)
		} else {
			o.Pins = append(o.Pins, runs.Key{Scope: pin.Scope, Name: pin.Name})
		}
	}
	o.Until = cmp.Or(o.Until, p.Time())
	return Run(ctx, o, Source{Stored: StoredIn(p, o.Since)})
}

const (
	day  = 24 * time.Hour
	week = 7 * day
	year = 366 * day
)
