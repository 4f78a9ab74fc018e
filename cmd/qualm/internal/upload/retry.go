package upload

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
)

// maxWait is the longest Retry-After that is worth holding a CI job for.
const maxWait = 5 * time.Minute

// post sends a request until it is answered. Its Idempotency-Key makes that
// safe even if only the answer was lost.
func (s *sender) post(ctx context.Context, request client.Request) (api.Stored, error) {
	delays := backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: 8 * time.Second}
	for retries := 0; ; retries++ {
		reply, err := client.Call[api.Stored](ctx, s.client, request)
		if err == nil || retries >= s.Retries || ctx.Err() != nil {
			return reply, err
		}
		atLeast, temporary := retryAfter(err)
		if !temporary || atLeast > maxWait {
			return reply, err
		}
		wait := max(atLeast, delays.NextBackOff())
		if s.OnRetry != nil {
			s.OnRetry(err, wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return reply, context.Cause(ctx)
		}
	}
}

func retryAfter(err error) (wait time.Duration, temporary bool) {
	refusal, answered := errors.AsType[*client.StatusError](err)
	if !answered {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return 0, !untrusted
	}
	// A 429 without Retry-After is a limit that waiting does not lift.
	busy := refusal.Status == http.StatusTooManyRequests && refusal.RetryAfter > 0
	broken := refusal.Status >= http.StatusInternalServerError && refusal.Status != http.StatusNotImplemented
	return refusal.RetryAfter, busy || broken || refusal.Status == http.StatusRequestTimeout
}
