// Package pause waits in a way that a context can interrupt.
package pause

import (
	"context"
	"time"
)

// For waits for a duration. It returns false if the context ends first.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
