package alertmanager

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/alertmanager/alert"
	"github.com/prometheus/alertmanager/eventrecorder"
	"github.com/prometheus/alertmanager/provider/mem"
	"github.com/prometheus/alertmanager/silence"
	"github.com/prometheus/client_golang/prometheus"
)

// host holds the embedded Alertmanager's alerts, which outlive a reload.
type host struct {
	n        *Notifier
	alerts   *mem.Alerts
	silencer *silence.Silencer
	close    context.CancelFunc

	posting sync.Mutex // keeps an alert's versions in order
	urgent  signal
	changed map[*entry]struct{} // under Notifier.mu
}

func newHost(n *Notifier) *host {
	h := &host{n: n, urgent: newSignal(), changed: map[*entry]struct{}{}}
	var ctx context.Context
	ctx, h.close = context.WithCancel(n.ctx)
	h.silencer = silence.NewSilencer(n.store.silences, n.options.Logger, eventrecorder.NopRecorder())
	// Its error is always nil.
	h.alerts, _ = mem.NewAlerts(ctx, 30*time.Minute, 0, h.silencer, n.options.Logger, eventrecorder.NopRecorder(), prometheus.NewRegistry(), nil)
	n.loops.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-h.urgent:
				h.post()
			}
		}
	})
	return h
}

// queue marks an alert as changed. New annotations wait until a flush or the API looks.
func (h *host) queue(e *entry, urgent bool) {
	h.changed[e] = struct{}{}
	if urgent {
		h.urgent.raise()
	}
}

// post gives Alertmanager the present version of each changed alert.
func (h *host) post() {
	h.posting.Lock()
	defer h.posting.Unlock()
	h.n.mu.Lock()
	alerts := make([]*alert.Alert, 0, len(h.changed))
	now := time.Now()
	for e := range h.changed {
		alerts = append(alerts, e.render(e.over(), now))
	}
	if len(alerts) > 0 {
		h.changed = map[*entry]struct{}{}
	}
	h.n.mu.Unlock()
	_ = h.alerts.Put(h.n.ctx, alerts...) // Its error is always nil.
}
