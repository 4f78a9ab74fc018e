package bridge

import (
	"context"
	"slices"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter/series"
)

// rowsAtOnce is how many of a run's rows are copied before results may come in again.
const rowsAtOnce = 4096

// residentRun returns a copy of a run that is in memory, or else where the archive has it, if anywhere.
func (p *Project) residentRun(ctx context.Context, key engine.RunKey) (*engine.Run, engine.RunRef, error) {
	for ctx.Err() == nil {
		var c *runCopy
		var ref engine.RunRef
		p.Read(func(e *engine.Engine) {
			var run *engine.Run
			if run, ref = e.FindRun(key); run != nil {
				c = beginCopy(run)
			}
		})
		if c == nil {
			return nil, ref, nil
		}
		if c.fill(func(step func()) { p.Read(func(*engine.Engine) { step() }) }) {
			return c.run, ref, nil
		}
	}
	return nil, engine.RunRef{}, ctx.Err()
}

// runCopy is a run as it stood at one moment, whose rows are fetched a few at a time.
type runCopy struct {
	run     *engine.Run
	sources []rowSource // one for each part
}

// rowSource is a live part, with the number of rows that it had and the last of them.
type rowSource struct {
	part  *series.Part
	count int
	last  series.Row
}

// intact reports whether those rows are still in place. New ones go after them, but a retry removes some.
func (s *rowSource) intact() bool {
	return s.count == 0 || len(s.part.Rows) >= s.count && s.part.Rows[s.count-1] == s.last
}

func beginCopy(live *engine.Run) *runCopy {
	c := &runCopy{run: new(*live), sources: make([]rowSource, len(live.Parts))}
	parts := make([]series.Part, len(live.Parts))
	c.run.Parts, c.run.ShardsIn = make([]*series.Part, len(parts)), slices.Clone(live.ShardsIn)
	for i, part := range live.Parts {
		parts[i], c.run.Parts[i] = series.Part{Key: part.Key, Total: part.Total, Judges: part.Judges}, &parts[i]
		parts[i].Overflow.Merge(&part.Overflow)
		if c.sources[i] = (rowSource{part: part, count: len(part.Rows)}); len(part.Rows) > 0 {
			c.sources[i].last = part.Rows[len(part.Rows)-1]
		}
	}
	return c
}

// fill copies the rows in steps, each of which locked runs. It fails if a retry has replaced some that it lacks.
func (c *runCopy) fill(locked func(step func())) bool {
	for i, part := range c.run.Parts {
		part.Rows = make(series.Rows, 0, c.sources[i].count)
	}
	next, intact := 0, true
	for intact && next < len(c.sources) {
		locked(func() {
			for room := rowsAtOnce; room > 0 && next < len(c.sources); {
				source, part := &c.sources[next], c.run.Parts[next]
				if intact = source.intact(); !intact {
					return
				}
				rows := source.part.Rows[len(part.Rows):min(source.count, len(part.Rows)+room)]
				if part.Rows, room = append(part.Rows, rows...), room-len(rows); len(part.Rows) == source.count {
					next++
				}
			}
		})
	}
	c.run.Reindex()
	return intact
}
