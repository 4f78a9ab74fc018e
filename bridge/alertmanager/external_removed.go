package alertmanager

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/common/model"
)

// removed is an Alertmanager that has left the configuration with alerts still
// firing. To end them at once would announce false recoveries, so it gets each
// incident's true end when that comes, and nothing else. It lasts until qualm
// stops, since its address and credentials are not stored.
type removed struct {
	endpoint
	firing []removedAlert
	cancel context.CancelFunc
}

type removedAlert struct {
	project *project
	id      string
}

// noteRemoved starts sending ends to the Alertmanagers that the new setup lacks,
// and stops for those that are back. It runs under Notifier.mu.
func (n *Notifier) noteRemoved(previous backend) {
	kept := map[string]bool{}
	for _, e := range n.setup.endpoints {
		address := e.base.String()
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
		r := &removed{endpoint: s.endpoint}
		for e, p := range s.posted {
			// Another replica, or an earlier process, may have posted it.
			if !e.Short && !p.done && (e.Paged || !p.fired.IsZero()) {
				r.firing = append(r.firing, removedAlert{e.project, e.ID})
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

func (r *removed) run(ctx context.Context) {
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
				ended, ends = append(ended, a), append(ends, a.project.newEntry(stored).render(true, past).Alert)
			}
		}
		for batch := range slices.Chunk(ends, batchSize) {
			if r.postAlerts(ctx, batch) != nil { // It may well be gone for good, which is nothing to report.
				break
			}
			ended = ended[len(batch):]
		}
		r.firing = append(open, ended...)
	}
}
