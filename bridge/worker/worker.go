// Package worker has what a project's background work shares: waiting by the
// project's clock, storing with retries, and a goroutine for each task.
package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/exporter/result"
)

// Worker does background work for a project.
type Worker struct {
	*project.Project
	// CheckInterval is how often it reads the project's clock, which may jump or stand still. Zero means each second.
	CheckInterval time.Duration
}

// NextCheck delivers when the project's clock should be read again.
func (w Worker) NextCheck() <-chan time.Time { return time.After(cmp.Or(w.CheckInterval, time.Second)) }

// WaitUntil returns when the project's clock has reached a time, or with the context's error.
func (w Worker) WaitUntil(ctx context.Context, until result.Time) error {
	for w.Time() < until && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-w.NextCheck():
		}
	}
	return ctx.Err()
}

// Store submits an entry, and tries again for as long as the journal is unavailable.
func (w Worker) Store(ctx context.Context, entry *engine.Entry) error {
	for ctx.Err() == nil {
		if _, err := w.Submit(ctx, entry); !errors.Is(err, journal.ErrUnavailable) {
			return err
		}
		select {
		case <-ctx.Done():
		case <-w.NextCheck():
		}
	}
	return ctx.Err()
}

// Reconcile calls sync at each check and after each change of the settings, until the context ends.
func (w Worker) Reconcile(ctx context.Context, sync func()) {
	for ctx.Err() == nil {
		changed := w.Reconfigured()
		sync()
		select {
		case <-ctx.Done():
		case <-changed:
		case <-w.NextCheck():
		}
	}
}
