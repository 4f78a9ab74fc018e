package bridge

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/exporter/result"
)

// StoredUpload is one request's results as the journal has them.
type StoredUpload struct {
	*engine.Upload
	Seq     uint64
	Arrival result.Time
	// Skipped lists the duplicates, by index, and LeftOut the results that passed the series limit.
	Skipped, LeftOut []int
}

// Uploads yields the uploads that arrived from a time on and stored something, in order.
func (p *Project) Uploads(since result.Time) iter.Seq2[StoredUpload, error] {
	return func(yield func(StoredUpload, error) bool) {
		var applied uint64 // a later entry's duplicates are not marked yet
		p.Read(func(e *engine.Engine) { applied, _ = e.Position() })
		for record, err := range p.Archive.Records(since) {
			var upload StoredUpload
			if err == nil && record.Seq > applied {
				return
			} else if err == nil {
				upload, err = p.storedUpload(record)
			}
			if (err != nil || upload.Upload != nil) && (!yield(upload, err) || err != nil) {
				return
			}
		}
	}
}

func (p *Project) storedUpload(record journal.Record) (StoredUpload, error) {
	entry, err := engine.Decode[engine.Entry](record.Data)
	if err != nil || entry.Upload == nil {
		return StoredUpload{}, err
	}
	skipped, err := get[skips](p, skipsTable, journal.DayOf(record.Time), skipsKey(record))
	if skipped = cmp.Or(skipped, &skips{}); err != nil || skipped.All {
		return StoredUpload{}, err
	}
	return StoredUpload{entry.Upload, record.Seq, record.Time, skipped.Indexes, skipped.LeftOut}, nil
}

// Results yields the stored results that arrived from a time on, in order of
// arrival and with their times filled in. A result is valid until the next is yielded.
func (p *Project) Results(since result.Time) iter.Seq2[*result.Result, error] {
	return func(yield func(*result.Result, error) bool) {
		for upload, err := range p.Uploads(since) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range upload.Stored(upload.Skipped) {
				if r.Time = r.TimeOn(upload.Arrival); !yield(r, nil) {
					return
				}
			}
		}
	}
}

const (
	fillRetry = 5 * time.Second
	// fillGrace is how long a replica that lacks some of the results leaves the filling to the others.
	fillGrace = time.Minute
)

// fillWindows gives new and edited window rules the results from before they were loaded.
// Every replica runs it, since any may be the only one to have them.
func (p *Project) fillWindows(ctx context.Context) {
	for changed := time.Now(); ; {
		reconfigured := p.Reconfigured()
		var requests []engine.FillRequest
		p.Read(func(e *engine.Engine) { requests = e.FillRequests() })
		var retry <-chan time.Time
		for _, request := range requests {
			if err := p.fill(ctx, request, time.Since(changed) >= fillGrace); err != nil && ctx.Err() == nil {
				p.Logger.Warn("Filling a rule's windows from stored results failed; it is tried again", "rule", request.Rule, "err", err)
			}
			retry = time.After(fillRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-reconfigured:
			changed = time.Now()
		case <-retry:
		}
	}
}

func (p *Project) fill(ctx context.Context, request engine.FillRequest, overdue bool) error {
	since, err := p.HistorySince()
	if err != nil || since > request.Since && (!overdue || !p.Holds()) {
		return err
	}
	filler := request.Filler()
	for upload, err := range p.Uploads(request.Since) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if upload.Seq >= request.Before {
			break
		}
		filler.Add(upload.Arrival, upload.Upload, engine.Unjudged(upload.Skipped, upload.LeftOut))
	}
	entry := filler.Entry()
	if since > request.Since {
		entry.Fill.From = since
	}
	_, err = p.Submit(ctx, entry)
	return err
}
