// Package poller polls other systems for scores, and stores them as results. The
// engine knows how far each has been read. Addresses and secrets come from this
// process's own configuration.
package poller

import (
	"context"
	"net/http"
	"reflect"
	"time"

	commoncfg "github.com/prometheus/common/config"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/source"
	"github.com/qualm/qualm/bridge/worker"
	"github.com/qualm/qualm/exporter/result"
)

// Langfuse lists scores by their own time, not by when it got them, and shows
// one up to about ten minutes late. So each poll overlaps the last, and sweeps
// go over the past again for scores that were dated back.
const (
	visibleAfter = 10 * time.Minute
	overlap      = 15 * time.Minute
)

// sweeps says how often each sweep runs, and how far back it reads if the backfill reaches that far.
var sweeps = [len(source.Cursor{}.Sweeps)]struct{ every, reach time.Duration }{
	{time.Hour, result.HistoryAge + time.Hour},
	{24 * time.Hour, 400 * 24 * time.Hour},
}

// Poller polls one project's sources.
type Poller struct {
	worker.Worker
	// Sources returns the project's sources in the configuration in force, by name.
	Sources func() map[string]Source
}

// Run polls until the context ends. Call it under Project.RunAsLeader.
func (w *Poller) Run(ctx context.Context) {
	var readers worker.Jobs[Source]
	defer readers.Wait()
	w.Reconcile(ctx, func() {
		sources := w.Sources()
		readers.Prune(func(name string, source Source) bool { return reflect.DeepEqual(source, sources[name]) })
		for name, source := range sources {
			if !readers.Has(name) {
				readers.Start(ctx, name, source, w.poll)
			}
		}
	})
}

// reader reads one source.
type reader struct {
	worker.Worker
	source Source
	client *http.Client
	names  map[string]string // of traces, by their ids
	// span is how much time to read at once, which follows how dense the scores are.
	span time.Duration
	// due is when to look for new scores next.
	due result.Time
}

func (w *Poller) poll(ctx context.Context, source Source) {
	p := &reader{Worker: w.Worker, source: source, names: map[string]string{}, span: time.Hour}
	var err error
	options := commoncfg.HTTPClientConfig{TLSConfig: source.TLSConfig, ProxyConfig: commoncfg.ProxyConfig{ProxyFromEnvironment: true}}
	if p.client, err = commoncfg.NewClientFromConfig(options, "source"); err != nil {
		p.reportFailure(ctx, err)
		_ = p.WaitUntil(ctx, p.Time().Add(longestRetry)) // it is started again either way
		return
	}
	defer p.client.CloseIdleConnections()
	for ctx.Err() == nil {
		if err := p.step(ctx); err != nil {
			retry := p.Time().Add(time.Duration(source.Interval))
			p.reportFailure(ctx, err)
			_ = p.WaitUntil(ctx, retry) // the loop ends with the context
		}
	}
}

func (p *reader) reportFailure(ctx context.Context, err error) {
	if stopped := p.Store(ctx, &engine.Entry{Poll: &source.Poll{Source: p.source.Name, Failed: true}}); stopped == nil {
		p.Logger.Warn("Polling a source met a problem", "source", p.source.Name, "err", err)
	}
}

// step reads new scores if that is due, else runs a sweep that is due, else waits.
func (p *reader) step(ctx context.Context) error {
	var c source.Cursor
	p.Read(func(e *engine.Engine) { c = e.Sources[p.source.Name].Cursor })
	now := p.Time().Truncate(time.Millisecond) // as Langfuse keeps times
	if c.Began == 0 {
		return p.save(ctx, p.firstCursor(now))
	}
	if now >= p.due {
		return p.readNew(ctx, c, now)
	}
	for i, sweep := range c.Sweeps {
		if now >= sweep.Due {
			return p.sweep(ctx, c, i, now)
		}
	}
	return p.WaitUntil(ctx, p.due)
}

func (p *reader) firstCursor(now result.Time) source.Cursor {
	from := now.Add(-time.Duration(*p.source.Backfill))
	c := source.Cursor{Began: now, Until: from, Settled: from}
	for i, sweep := range sweeps {
		c.Sweeps[i].Due = now.Add(sweep.every)
	}
	return c
}

func (p *reader) save(ctx context.Context, c source.Cursor) error {
	return p.Store(ctx, &engine.Entry{Poll: &source.Poll{Source: p.source.Name, Cursor: &c}})
}

func (p *reader) readNew(ctx context.Context, c source.Cursor, now result.Time) error {
	w := window{from: c.Settled, fresh: c.Until, to: min(c.Until.Add(p.span), now), readBefore: c.Until, imported: c.Until < c.Began}
	if w.imported {
		w.to = min(w.to, c.Began)
	}
	if read, err := p.read(ctx, w); !read {
		return err
	}
	c.Until, c.Settled = max(c.Until, w.to), max(c.Settled, min(w.to, now.Add(-overlap)))
	if w.to == now {
		p.due = p.Time().Add(time.Duration(p.source.Interval))
	}
	return p.save(ctx, c)
}

func (p *reader) sweep(ctx context.Context, c source.Cursor, i int, now result.Time) error {
	s, backfill := &c.Sweeps[i], time.Duration(*p.source.Backfill)
	from := max(s.At, now.Add(-min(sweeps[i].reach, max(backfill, sweeps[0].reach))), c.Began.Add(-backfill))
	w := window{from: from, fresh: from, to: min(from.Add(p.span), c.Settled), readBefore: c.Until}
	if read, err := p.read(ctx, w); !read {
		return err
	}
	s.At = w.to
	if w.to == c.Settled {
		*s = source.Sweep{Due: now.Add(sweeps[i].every)}
	}
	return p.save(ctx, c)
}
