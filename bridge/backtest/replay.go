package backtest

import (
	"context"
	"fmt"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
)

// requestSize splits the results of one instant, which may be all there are.
const requestSize = 16 << 20

// replayer feeds the buffered results to an engine, in order of time.
type replayer struct {
	Options
	buffer *buffer
	sim    *engine.Simulation
	report *reportBuilder
	// pins has the runs to pin, and whether each has been.
	pins    map[runs.Key]bool
	request ingest.Request
	scratch result.Result
}

func newReplayer(o Options, t *buffer, start result.Time) *replayer {
	o.Settings.Alerting, o.Settings.Retired = false, false // no incident waits for a receipt
	o.Settings.RunSettle = 50 * year                       // the buffer knows where each run ends
	sim := engine.NewSimulation(o.Settings, start)
	for _, pin := range o.pinnedBefore {
		sim.AdoptPin(pin)
	}
	p := &replayer{Options: o, buffer: t, sim: sim, report: newReportBuilder(sim.Rules.All(), start), pins: map[runs.Key]bool{}}
	for _, pin := range o.Pins {
		p.pins[pin] = false
	}
	return p
}

func (p *replayer) play(ctx context.Context, entries []entry) (*Report, error) {
	for len(entries) > 0 {
		now, n := entries[0].time, 1
		for n < len(entries) && entries[n].time == now {
			n++
		}
		// A gap this long comes from a wrong clock, and would distort the rates.
		if from := p.sim.Clock(); now.Sub(from) > year {
			p.sim.RestartAt(now)
			p.report.skip(from, now)
		}
		if err := p.advance(ctx, now); err != nil {
			return nil, err
		}
		if err := p.send(entries[:n]); err != nil {
			return nil, fmt.Errorf("a server would refuse the results of %s: %w", now, err)
		}
		entries = entries[n:]
	}
	if err := p.advance(ctx, p.Until); err != nil {
		return nil, err
	}
	return p.finish(), nil
}

// advance moves the clock a day at a time, and passes the events on.
func (p *replayer) advance(ctx context.Context, to result.Time) error {
	for {
		p.sim.AdvanceTo(min(to, p.sim.Clock().Add(day)))
		p.OnProgress(len(p.buffer.entries), p.sim.Clock())
		for _, event := range p.sim.Events {
			p.report.count(event)
			if p.OnEvent == nil {
				continue
			}
			if err := p.OnEvent(event); err != nil {
				return err
			}
		}
		p.sim.Events = p.sim.Events[:0]
		if p.sim.Clock() >= to || ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// send gives the engine the results of one instant, and completes the runs that end with them.
func (p *replayer) send(entries []entry) error {
	now := p.sim.Clock()
	var named []runs.Key
	p.request.Reset(now)
	for i, e := range entries {
		p.buffer.read(e, &p.scratch)
		if err := p.request.Add(&p.scratch); err != nil {
			return err
		}
		if i < len(entries)-1 && entries[i+1].request == e.request && p.request.Size() < requestSize {
			continue
		}
		entry := &engine.Entry{Upload: p.request.Upload(ingest.Sending{})}
		entry.Upload.Token = e.request // one request may span several instants
		out := p.sim.Submit(entry)
		if out.Err != nil {
			return out.Err
		}
		p.report.Results, named = p.report.Results+out.Accepted, append(named, entry.Upload.Runs...)
		p.request.Reset(now)
	}
	return p.complete(p.endingRuns(named))
}

// endingRuns applies the attempts that end now, and returns the runs to complete.
func (p *replayer) endingRuns(keys []runs.Key) (ending []runs.Key) {
	for _, key := range keys {
		run := &p.buffer.runs[p.buffer.byKey[key]]
		completes := run.end <= p.sim.Clock()
		for _, attempt := range run.attempts.take(p.sim.Clock()) {
			p.sim.Replace(key, attempt.request)
			completes = completes || attempt.completes
		}
		if completes && run.lastDue != p.sim.Clock() {
			ending, run.lastDue = append(ending, key), p.sim.Clock()
		}
	}
	return ending
}

func (p *replayer) complete(keys []runs.Key) error {
	if len(keys) == 0 {
		return nil
	}
	p.sim.Complete(keys)
	for _, key := range keys {
		run := &p.buffer.runs[p.buffer.byKey[key]]
		// The engine has no run for reviews alone, nor for duplicates alone.
		if held, _ := p.sim.Runs.Find(key); held == nil || run.completed || run.end > p.sim.Clock() {
			continue
		}
		run.completed = true
		p.report.Runs++
		for _, name := range []runs.Key{key, {Name: key.Name}} {
			if _, wanted := p.pins[name]; !wanted {
				continue
			}
			p.pins[name] = true
			if refusal := p.sim.Submit(&engine.Entry{Pin: &engine.PinChange{Run: key}}).Err; refusal != nil {
				return refusal
			}
		}
		if run.last == run.end {
			p.sim.Release(key)
		}
	}
	return nil
}
