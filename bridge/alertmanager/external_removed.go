package alertmanager

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/common/model"
)

// removedAlertmanager was removed from the configuration while alerts were firing in it. Resolving
// them at once would announce false recoveries, so it is sent each recovery when the incident
// ends, and nothing else. This stops at a restart, because its address and credentials are not
// stored.
type removedAlertmanager struct {
	client
	firing []removedAlert
	cancel context.CancelFunc
}

type removedAlert struct {
	project *project
	id      string
}

// trackRemoved starts sending recoveries to the Alertmanagers that the new configuration lacks,
// and stops for those that are back. It runs under Notifier.mu.
func (n *Notifier) trackRemoved(previous backend) {
	kept := map[string]bool{}
	for _, c := range n.loaded.clients {
		address := c.base.String()
		kept[address] = true
		if r := n.removed[address]; r != nil {
			r.cancel()
			delete(n.removed, address)
		}
	}
	old, ok := previous.(*external)
	if !ok {
		return
	}
	for _, s := range old.senders {
		if kept[s.base.String()] {
			continue
		}
		r := &removedAlertmanager{client: s.client}
		for w, p := range s.posted {
			// Another replica, or an earlier process, may have posted it.
			if !w.Short && !p.done && (w.Paged || !p.fired.IsZero()) {
				r.firing = append(r.firing, removedAlert{w.project, w.ID})
			}
		}
		if len(r.firing) == 0 {
			continue
		}
		n.options.Logger.Warn("Alerts still fire in an Alertmanager that has left the configuration; each is ended there when its incident ends, unless qualm restarts first",
			"alertmanager", s.base.Host, "alerts", len(r.firing))
		var ctx context.Context
		ctx, r.cancel = context.WithCancel(n.ctx)
		n.removed[s.base.String()] = r
		n.loops.Go(func() { r.run(ctx) })
	}
}

func (r *removedAlertmanager) run(ctx context.Context) {
	for len(r.firing) > 0 && await(ctx, time.After(resendInterval)) {
		var open, ended []removedAlert
		var ends []model.Alert
		past, _ := r.clock()
		for _, a := range r.firing {
			stored, ok := a.project.owner.Alert(a.id)
			switch {
			case !ok:
			case stored.EndedAt == 0:
				open = append(open, a)
			case time.Since(stored.EndedAt.Std()) < giveUpAfter:
				ended = append(ended, a)
				ends = append(ends, a.project.newAlert(stored).render(true, past).Alert)
			}
		}
		for batch := range slices.Chunk(ends, batchSize) {
			if r.postAlerts(ctx, batch) != nil { // It may have been shut down, so this is not logged.
				break
			}
			ended = ended[len(batch):]
		}
		r.firing = append(open, ended...)
	}
}
