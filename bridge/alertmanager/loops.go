package alertmanager

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// runOnSignal runs work after each signal and retries it until it succeeds. It returns at Close.
func (n *Notifier) runOnSignal(wake signal, logMessage string, work func(context.Context) error) {
	pauses := newBackoff(5 * time.Second)
	for await(n.ctx, wake) {
		pauses.Reset()
		for attempt := 1; ; attempt++ {
			err := work(n.ctx)
			if err == nil || n.ctx.Err() != nil {
				break
			}
			n.metrics.storeFailures.Inc()
			if attempt == 1 {
				n.options.Logger.Error(logMessage, "err", err)
			}
			if !await(n.ctx, time.After(pauses.NextBackOff())) {
				return
			}
		}
	}
}

// newBackoff returns pauses that double from 250 ms up to a limit.
func newBackoff(limit time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, MaxInterval: limit}
}

// signal wakes a loop. Signals that arrive while the loop is busy are merged into one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func await[T any](ctx context.Context, event <-chan T) bool {
	select {
	case <-event:
		return true
	case <-ctx.Done():
		return false
	}
}
