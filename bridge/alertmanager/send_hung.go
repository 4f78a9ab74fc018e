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

// hungSends are a lane's sends that outlive their attempts, since some part of
// them ignores its context, as the fetching of an OAuth 2.0 token does. Each
// keeps a goroutine until the server hangs up, and may yet deliver its copy.
type hungSends struct {
	mu     sync.Mutex
	ends   []<-chan notify.NotifyVerdict // each has room for its verdict
	latest time.Time                     // when one last hung, or was risked
}

func (h *hungSends) add(end <-chan notify.NotifyVerdict) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ends, h.latest = append(h.ends, end), time.Now()
}

// allowAnother lets only one send through now and then while too many hang.
func (h *hungSends) allowAnother() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ends = slices.DeleteFunc(h.ends, func(end <-chan notify.NotifyVerdict) bool { return len(end) > 0 })
	if len(h.ends) < maxHung {
		return true
	} else if time.Since(h.latest) < hungPause {
		return false
	}
	h.latest = time.Now()
	return true
}

// forget opens the lane again once a send has worked, since the old ones may never end.
func (h *hungSends) forget() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ends = nil
}
