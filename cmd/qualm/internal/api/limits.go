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
	uploads, gates, documents, relayed intakeLimits
	// runPages hold copies of runs while they work, and downloads for as long as their callers read.
	runPages, lists, downloads slots
	// answers are the large ones that are being sent.
	answers *budget
}

// intakeLimits are for requests that bring a body.
type intakeLimits struct {
	bodies  *budget
	decoded *budget
	// turns are for the bodies that may take much memory to decode.
	turns slots
}

const (
	// maxBodyBytes bounds the bodies that all uploads together hold in memory.
	maxBodyBytes = 4 * result.MaxRequest
	// A request or an answer that is this small is never refused, nor kept waiting, for the sake of large ones.
	small = 64 << 10
	// maxWait is how long a request waits for a slot.
	maxWait = 30 * time.Second
)

func newLimits() limits {
	intakeOf := func(what string, bodies, decoded int64, turns int) intakeLimits {
		return intakeLimits{
			bodies:  &budget{what: "the " + what + " being read", limit: bodies},
			decoded: &budget{what: "the " + what + " that have been read", limit: decoded},
			turns:   newSlots("large "+what, turns),
		}
	}
	return limits{
		// Were all large bodies worked on at once, ticks, pages and refusals would wait behind every one of them.
		uploads:   intakeOf("requests", maxBodyBytes, 6*result.MaxRequest, min(runtime.GOMAXPROCS(0), 4)),
		gates:     intakeOf("gate requests", 2*result.MaxRequest, 2*result.MaxRequest, 2),
		documents: intakeOf("rules, forms and silences", result.MaxRequest, result.MaxRequest, 2),
		relayed:   intakeOf("relayed webhooks", 2*result.MaxRequest, 2*result.MaxRequest, 0),
		runPages:  newSlots("views of runs", 2),
		lists:     newSlots("lists of series and runs", 4),
		downloads: newSlots("downloads", 4),
		answers:   &budget{what: "the large answers being sent", limit: 128 << 20},
	}
}

// slotsOf returns the slots that a route's requests wait for, if it is an expensive read.
func (l *limits) slotsOf(r *route) *slots {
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

// limited makes an expensive read wait for a slot. The caller has been admitted by then.
func (l *limits) limited(r route) route {
	if slots, handle := l.slotsOf(&r), r.handle; slots != nil {
		r.handle = func(c *call) error {
			if err := c.slot.take(c.Context(), slots); err != nil {
				return err
			}
			return handle(c)
		}
	}
	return r
}

// slots bound how many requests of a kind are worked on at once. The others wait in order of arrival.
type slots struct {
	what  string
	taken chan struct{}
}

func newSlots(what string, count int) slots { return slots{what, make(chan struct{}, count)} }

// slot is one of some slots, or none.
type slot struct{ of *slots }

func (s *slot) take(ctx context.Context, of *slots) error {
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

// end gives the slot back, if it has not been yet.
func (s *slot) end() {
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

// share is one request's part of a budget.
type share struct {
	of   *budget
	held int64
}

// grow raises the share to a size, or refuses. A request that is alone may have any size, or it would never pass.
func (s *share) grow(of *budget, size int64) error {
	if size <= max(s.held, small) {
		return nil
	}
	used := of.used.Add(size - s.held)
	s.of, s.held = of, size
	if used > of.limit && used > size {
		return statusf(http.StatusServiceUnavailable, "%s are at their limit of %d MiB together; try again", of.what, of.limit>>20)
	}
	return nil
}

func (s *share) release() {
	if s.held > 0 {
		s.of.used.Add(-s.held)
	}
	*s = share{}
}
