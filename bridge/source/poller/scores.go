package poller

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/exporter/result"
)

// Scores come latest first and must be judged oldest first, so a window's are
// held in memory. Windows grow and shrink to keep that within bounds.
const (
	fewScores    = 1000
	manyScores   = 10_000
	shortestSpan = time.Second
	longestSpan  = 7 * 24 * time.Hour
)

// window is a range of score times to read.
type window struct {
	// The part before fresh overlaps the last poll. Shortening the window does not reduce it.
	from, fresh, to result.Time
	// readBefore is up to when the source has been read at least once.
	readBefore result.Time
	imported   bool
}

// score is a score that has not been stored yet.
type score struct {
	raw   json.RawMessage
	trace string
	time  result.Time
}

// read stores a window's new scores. If there are too many, it shortens the span instead and returns false.
func (p *reader) read(ctx context.Context, w window) (read bool, err error) {
	if w.to <= w.from {
		return true, nil
	}
	var scores []score
	var unreadable error
	var latest, earliest result.Time
	fresh := 0
	tooMany := func() bool { return fresh > manyScores && w.to.Sub(w.fresh) > shortestSpan }
	err = p.eachScore(ctx, w.from, w.to, func(page []json.RawMessage) bool {
		for _, raw := range page {
			s, wanted, err := p.peek(raw, w)
			unreadable = cmp.Or(unreadable, err)
			if wanted {
				scores = append(scores, s)
			}
			if s.time >= w.fresh {
				fresh, latest, earliest = fresh+1, max(latest, s.time), s.time
			}
		}
		return !tooMany()
	})
	switch {
	case err != nil:
		return false, err
	case tooMany():
		p.span = max(shortestSpan, latest.Sub(earliest)/2).Truncate(time.Second)
		return false, nil
	case fresh < fewScores && w.to.Sub(w.fresh) == p.span:
		p.span = min(2*p.span, longestSpan)
	}
	if unreadable != nil {
		p.reportFailure(ctx, fmt.Errorf("a score that cannot be read was left out: %w", unreadable))
	}
	err = p.store(ctx, scores, w.imported)
	return err == nil, err
}

func (p *reader) options() formats.Options {
	return formats.Options{Overrides: p.source.With(p.source.Env), Now: p.Time()}
}

// peek reads enough of a score to tell whether it is new.
func (p *reader) peek(raw json.RawMessage, w window) (s score, wanted bool, err error) {
	s.raw = raw
	anyName := func(trace string) string { s.trace = trace; return p.source.Name }
	err = formats.ReadLangfuseScore(raw, anyName, p.options(), func(r *result.Result) error {
		p.Read(func(e *engine.Engine) {
			s.time, wanted = r.Time, !e.Polled(p.source.Name, r.ID)
			// The ids of old scores are forgotten, so among those only one that Langfuse got later can be new.
			if wanted && r.Time < w.readBefore {
				var created struct{ CreatedAt result.Time }
				wanted = json.Unmarshal(raw, &created) != nil || !e.Forgotten(cmp.Or(created.CreatedAt, r.Time))
			}
		})
		return nil
	})
	return s, wanted, err
}

// store sends scores to the journal, oldest first. A score whose trace may still arrive is left to a later poll.
func (p *reader) store(ctx context.Context, scores []score, imported bool) error {
	slices.Reverse(scores)
	slices.SortStableFunc(scores, func(a, b score) int { return cmp.Compare(a.time, b.time) })
	cutoff := p.Time().Add(-visibleAfter)
	for some := range slices.Chunk(scores, fewScores) {
		var traces []string
		for _, s := range some {
			if s.trace != "" {
				traces = append(traces, s.trace)
			}
		}
		if err := p.nameTraces(ctx, traces); err != nil {
			return err
		}
		some = slices.DeleteFunc(some, func(s score) bool {
			_, arrived := p.names[s.trace]
			return s.trace != "" && !arrived && s.time > cutoff
		})
		if err := p.send(ctx, some, imported); err != nil {
			return err
		}
	}
	return nil
}

func (p *reader) send(ctx context.Context, scores []score, imported bool) error {
	if len(scores) == 0 {
		return nil
	}
	var request ingest.Request
	o := p.options()
	request.Reset(o.Now)
	for _, s := range scores {
		err := formats.ReadLangfuseScore(s.raw, func(trace string) string { return p.names[trace] }, o, request.Add)
		if err != nil { // the trace has no name that makes a subject
			err = formats.ReadLangfuseScore(s.raw, func(string) string { return p.source.Name }, o, request.Add)
		}
		if err != nil {
			return err
		}
	}
	entry := &engine.Entry{Upload: request.Upload(ingest.Sending{})}
	entry.Upload.Source, entry.Upload.Imported = p.source.Name, imported
	return p.Store(ctx, entry)
}
