package api

import (
	"context"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

// limits bound what all requests together may take. Each kind of work has its
// own, so that reading can never keep results from coming in, or pages from going out.
type limits struct {
	uploads, gates, documents, relayed bodyLimits
	// runPages bounds the copies of runs in memory. A download holds its permit until the client has read it.
	runPages, lists, downloads semaphore
	// answers are the large ones that are being sent.
	answers *budget
}

// bodyLimits are for requests that bring a body.
type bodyLimits struct {
	bodies  *budget
	decoded *budget
	// decoding bounds how many large bodies are decoded at once.
	decoding semaphore
}

const (
	// maxBodyBytes bounds the bodies that all uploads together hold in memory.
	maxBodyBytes = 4 * result.MaxRequest
	// A request or response up to this size never waits for large ones, and is never refused because of them.
	smallSize = 64 << 10
	// maxWait is how long a request waits for a permit.
	maxWait = 30 * time.Second
)

func newLimits() limits {
	bodyLimitsOf := func(what string, bodies, decoded int64, decoding int) bodyLimits {
		return bodyLimits{
			bodies:   &budget{what: "the " + what + " being read", limit: bodies},
			decoded:  &budget{what: "the " + what + " that have been read", limit: decoded},
			decoding: newSemaphore("large "+what, decoding),
		}
	}
	return limits{
		// Decoding every large body at once would delay ticks, pages and error responses.
		uploads:   bodyLimitsOf("requests", maxBodyBytes, 6*result.MaxRequest, min(runtime.GOMAXPROCS(0), 4)),
		gates:     bodyLimitsOf("gate requests", 2*result.MaxRequest, 2*result.MaxRequest, 2),
		documents: bodyLimitsOf("rules, forms and silences", result.MaxRequest, result.MaxRequest, 2),
		relayed:   bodyLimitsOf("relayed webhooks", 2*result.MaxRequest, 2*result.MaxRequest, 0),
		runPages:  newSemaphore("views of runs", 2),
		lists:     newSemaphore("lists of series and runs", 4),
		downloads: newSemaphore("downloads", 4),
		answers:   &budget{what: "the large answers being sent", limit: 128 << 20},
	}
}

// semaphoreOf returns the semaphore that a route's requests wait for, if it is an expensive read.
func (l *limits) semaphoreOf(r *route) *semaphore {
	if r.method != http.MethodGet {
		return nil
	}
	switch r.path {
	case "/run", "/compare", "/checks", "/api/v1/runs/{run:.+}":
		return &l.runPages
	case "/", "/subject", "/runs", "/api/v1/series", "/api/v1/runs":
		return &l.lists
	case "/run.csv", "/api/v1/results", "/api/v1/uploads":
		return &l.downloads
	}
	return nil
}

// limited makes an expensive read wait for a permit, after it has been authorized.
func (l *limits) limited(r route) route {
	if sem, handle := l.semaphoreOf(&r), r.handle; sem != nil {
		r.handle = func(c *call) error {
			if err := c.permit.acquire(c.Context(), sem); err != nil {
				return err
			}
			return handle(c)
		}
	}
	return r
}

// semaphore bounds how many requests of a kind run at once. The others wait in order of arrival.
type semaphore struct {
	what  string
	taken chan struct{}
}

func newSemaphore(what string, count int) semaphore {
	return semaphore{what, make(chan struct{}, count)}
}

// permit is a permit of a semaphore. The zero value holds none.
type permit struct{ of *semaphore }

func (s *permit) acquire(ctx context.Context, of *semaphore) error {
	select {
	case of.taken <- struct{}{}:
		s.of = of
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(maxWait):
		return statusf(http.StatusServiceUnavailable, "%s are worked on %d at a time, and this one has waited %s; try again", of.what, cap(of.taken), maxWait)
	}
}

// release gives the permit back, if it is held.
func (s *permit) release() {
	if s.of != nil {
		<-s.of.taken
		s.of = nil
	}
}

// budget bounds the bytes that requests hold together.
type budget struct {
	what  string
	limit int64
	used  atomic.Int64
}

// reservation is the part of a budget that one request holds.
type reservation struct {
	of   *budget
	held int64
}

// grow raises the reservation to a size, or refuses. A request that is alone may have any
// size, or it could never succeed.
func (s *reservation) grow(of *budget, size int64) error {
	if size <= max(s.held, smallSize) {
		return nil
	}
	used := of.used.Add(size - s.held)
	s.of, s.held = of, size
	if used > of.limit && used > size {
		return statusf(http.StatusServiceUnavailable, "%s are at their limit of %d MiB together; try again", of.what, of.limit>>20)
	}
	return nil
}

func (s *reservation) release() {
	if s.held > 0 {
		s.of.used.Add(-s.held)
	}
	*s = reservation{}
}
