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

// player plays a tape to an engine.
type player struct {
	Options
	tape  *tape
	sim   *engine.Simulation
	tally *tally
	// pins says of each run that is to be pinned whether it has been.
	pins    map[runs.Key]bool
	request ingest.Request
	scratch result.Result
}

func newPlayer(o Options, t *tape, start result.Time) *player {
	o.Settings.Alerting, o.Settings.Retired = false, false // no incident waits for a receipt
	o.Settings.RunSettle = 50 * year                       // the tape knows where each run ends
	sim := engine.NewSimulation(o.Settings, start)
	for _, pin := range o.pinnedBefore {
		sim.AdoptPin(pin)
	}
	p := &player{Options: o, tape: t, sim: sim, tally: newTally(sim.Rules.All(), start), pins: map[runs.Key]bool{}}
	for _, pin := range o.Pins {
		p.pins[pin] = false
	}
	return p
}

func (p *player) play(ctx context.Context, entries []entry) (*Report, error) {
	for len(entries) > 0 {
		now, n := entries[0].time, 1
		for n < len(entries) && entries[n].time == now {
			n++
		}
		// So long a gap comes from a wrong clock, and would water the rates down.
		if from := p.sim.Clock(); now.Sub(from) > year {
			p.sim.RestartAt(now)
			p.tally.skip(from, now)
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
func (p *player) advance(ctx context.Context, to result.Time) error {
	for {
		p.sim.AdvanceTo(min(to, p.sim.Clock().Add(day)))
		p.OnProgress(len(p.tape.entries), p.sim.Clock())
		for _, event := range p.sim.Events {
			if p.tally.count(event); p.OnEvent == nil {
				continue
			}
			if err := p.OnEvent(event); err != nil {
				return err
			}
		}
		if p.sim.Events = p.sim.Events[:0]; p.sim.Clock() >= to || ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// send gives the engine the results of one instant, and completes the runs that end with them.
func (p *player) send(entries []entry) error {
	now := p.sim.Clock()
	var named []runs.Key
	p.request.Reset(now)
	for i, e := range entries {
		p.tape.read(e, &p.scratch)
		if err := p.request.Add(&p.scratch); err != nil {
			return err
		}
		if i < len(entries)-1 && entries[i+1].request == e.request && p.request.Size() < requestSize {
			continue
		}
		entry := &engine.Entry{Upload: p.request.Upload(ingest.Sending{})}
		entry.Upload.Token = e.request // a request is one, however many instants it spans
		out := p.sim.Submit(entry)
		if out.Err != nil {
			return out.Err
		}
		p.tally.Results, named = p.tally.Results+out.Accepted, append(named, entry.Upload.Runs...)
		p.request.Reset(now)
	}
	return p.complete(p.ending(named))
}

// ending lets the attempts that end now replace earlier ones, and returns the runs that are to complete.
func (p *player) ending(keys []runs.Key) (ending []runs.Key) {
	for _, key := range keys {
		run := &p.tape.runs[p.tape.byKey[key]]
		completes := run.end <= p.sim.Clock()
		for _, attempt := range run.attempts.take(p.sim.Clock()) {
			p.sim.Replace(key, attempt.request)
			completes = completes || attempt.completes
		}
		if completes && run.listed != p.sim.Clock() {
			ending, run.listed = append(ending, key), p.sim.Clock()
		}
	}
	return ending
}

func (p *player) complete(keys []runs.Key) error {
	if len(keys) == 0 {
		return nil
	}
	p.sim.Complete(keys)
	for _, key := range keys {
		run := &p.tape.runs[p.tape.byKey[key]]
		// The engine has no run for reviews alone, nor for duplicates alone.
		if held, _ := p.sim.Runs.Find(key); held == nil || run.completed || run.end > p.sim.Clock() {
			continue
		}
		run.completed = true
		p.tally.Runs++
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
