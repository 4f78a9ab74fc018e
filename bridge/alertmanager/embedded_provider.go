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

// alertProvider holds the embedded Alertmanager's alerts. It is kept across reloads.
type alertProvider struct {
	n        *Notifier
	alerts   *mem.Alerts
	silencer *silence.Silencer
	close    context.CancelFunc

	publishMu sync.Mutex // keeps an alert's versions in order
	urgent    signal
	changed   map[*wantedAlert]struct{} // under Notifier.mu
}

func newAlertProvider(n *Notifier) *alertProvider {
	h := &alertProvider{n: n, urgent: newSignal(), changed: map[*wantedAlert]struct{}{}}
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
				h.publish()
			}
		}
	})
	return h
}

// queue marks an alert as changed. A change that is not urgent waits for the next flush or API call.
func (h *alertProvider) queue(w *wantedAlert, urgent bool) {
	h.changed[w] = struct{}{}
	if urgent {
		h.urgent.raise()
	}
}

// publish gives Alertmanager the current version of each changed alert.
func (h *alertProvider) publish() {
	h.publishMu.Lock()
	defer h.publishMu.Unlock()
	h.n.mu.Lock()
	alerts := make([]*alert.Alert, 0, len(h.changed))
	now := time.Now()
	for w := range h.changed {
		alerts = append(alerts, w.render(w.isResolved(), now))
	}
	if len(alerts) > 0 {
		h.changed = map[*wantedAlert]struct{}{}
	}
	h.n.mu.Unlock()
	_ = h.alerts.Put(h.n.ctx, alerts...) // Its error is always nil.
}
