package service

import (
	"cmp"
	"context"
	"time"

	"github.com/qualm/qualm/bridge/engine"
)

const (
	fillRetry = 5 * time.Second
	// fillGrace is how long a replica that lacks some of the results leaves the filling to the others.
	fillGrace = time.Minute
)

// fillWindows gives new and edited window rules the results from before they were loaded.
// Every replica runs it, since any may be the only one to have them.
func (s Results) fillWindows(ctx context.Context) {
	changed := time.Now()
	for {
		reconfigured := s.project.Reconfigured()
		var retry <-chan time.Time
		for _, request := range read(s.project, func(e *engine.Engine) []engine.FillRequest { return e.Rules.FillRequests() }) {
			err := s.fill(ctx, request, time.Since(changed) >= fillGrace)
			if err != nil && ctx.Err() == nil {
				s.project.Logger.Warn("Filling a rule's windows from stored results failed; it is tried again", "rule", request.Rule, "err", err)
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

// fill answers one request. Once that is overdue, the leader answers even if it lacks the earliest results.
func (s Results) fill(ctx context.Context, request engine.FillRequest, overdue bool) error {
	since, err := s.project.HistorySince()
	if err != nil {
		return err
	}
	partial := since > request.Since
	if partial && (!overdue || !s.project.IsLeader()) {
		return nil
	}
	filler := request.Filler()
	for upload, err := range s.Uploads(request.Since) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if upload.Seq >= request.Before {
			break
		}
		filler.Add(upload.Arrival, upload.Upload, upload.Skipped, upload.LeftOut)
	}
	entry := filler.Entry()
	if partial {
		entry.Fill.From = since
	}
	return submit(ctx, s.project, entry)
}
