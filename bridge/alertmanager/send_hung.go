package alertmanager

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/alertmanager/notify"
)

const (
	maxHung   = 4
	hungPause = 10 * time.Minute
)

// hungSends are an integration's sends that are still running after their timeout, because some
// step ignores its context, such as fetching an OAuth 2.0 token. Each keeps a goroutine until the
// server hangs up, and may still deliver its message.
type hungSends struct {
	mu     sync.Mutex
	ends   []<-chan notify.NotifyVerdict // buffered; non-empty once the send has returned
	latest time.Time                     // when a send last hung, or was let through at the limit
}

func (h *hungSends) add(end <-chan notify.NotifyVerdict) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ends, h.latest = append(h.ends, end), time.Now()
}

// allowAnother reports whether a send may start. While maxHung sends hang, it allows one per hungPause.
func (h *hungSends) allowAnother() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ends = slices.DeleteFunc(h.ends, func(end <-chan notify.NotifyVerdict) bool { return len(end) > 0 })
	if len(h.ends) < maxHung {
		return true
	}
	if time.Since(h.latest) < hungPause {
		return false
	}
	h.latest = time.Now()
	return true
}

// reset lifts the limit after a successful send, because the hung ones may never return.
func (h *hungSends) reset() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ends = nil
}
