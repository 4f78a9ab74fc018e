package alertmanager

import (
	"context"
	"maps"
	"time"

	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
)

// Alerts may still fire in an Alertmanager that has left the configuration. Resolving them at once
// would announce false recoveries, so it is sent each end when the incident ends, and nothing else.
// The store keeps its address until then, but not its credentials.

// trackRemoved starts draining the Alertmanagers that the new configuration lacks, and stops for
// those that are back. It runs under Notifier.mu.
func (n *Notifier) trackRemoved(previous backend) {
	removed := map[string]client{}
	if n.loaded.file != nil || len(n.loaded.clients) > 0 { // A copy of a store that has no alerting must reach nobody.
		for address := range n.store.knownAlertmanagers() {
			if c, err := newClient(External{URL: commoncfg.Secret(address)}, n.options); err == nil {
				removed[address] = c
			}
		}
	}
	if old, ok := previous.(*external); ok {
		for _, s := range old.senders {
			removed[s.address] = s.client // This one has the credentials.
		}
	}
	for _, c := range n.loaded.clients {
		delete(removed, c.address)
		n.store.setAlertmanager(c.address, true)
		if cancel := n.removed[c.address]; cancel != nil {
			cancel()
			delete(n.removed, c.address)
		}
	}
	for address, c := range removed {
		if n.removed[address] == nil {
			var ctx context.Context
			ctx, n.removed[address] = context.WithCancel(n.ctx)
			n.loops.Go(func() { n.drain(ctx, c) })
		}
	}
}

// drain ends alerts until none is left, or the Alertmanager has been unreachable for giveUpAfter.
func (n *Notifier) drain(ctx context.Context, c client) {
	n.options.Logger.Info("An Alertmanager has left the configuration; each alert that still fires there is ended when its incident ends",
		"alertmanager", c.base.Host)
	reached, listingSince := time.Now(), time.Now()
	for time.Since(reached) < giveUpAfter {
		if !await(ctx, time.After(resendInterval)) {
			return
		}
		left, err := n.endResolved(ctx, c, listingSince)
		if err != nil { // It may have been shut down, so this is not logged.
			listingSince = time.Now()
			continue
		}
		if left == 0 {
			break
		}
		reached = time.Now()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if ctx.Err() == nil {
		n.store.setAlertmanager(c.address, false)
	}
}

// endResolved ends the listed alerts whose incidents have ended, and returns how many of the store's it found.
func (n *Notifier) endResolved(ctx context.Context, c client, listingSince time.Time) (found int, err error) {
	for _, p := range n.allProjects() {
		listed, err := c.incidentAlerts(ctx, p.name)
		if err != nil {
			return 0, err
		}
		var ends []model.Alert
		past, _ := c.clock()
		for _, a := range listed {
			stored := p.storedAs(a)
			if stored == nil {
				continue
			}
			found++
			if stored.ended() && n.abandoned(a, past, listingSince) {
				ends = append(ends, stored.render(true, past).Alert)
			}
		}
		if err := c.endOrphans(ctx, p, ends); err != nil {
			return 0, err
		}
	}
	return found, nil
}

func (s *store) knownAlertmanagers() map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.alertmanagers)
}

// setAlertmanager records whether alerts may be firing at an address.
func (s *store) setAlertmanager(address string, known bool) {
	if s.knownAlertmanagers()[address] != known {
		s.add(storeRecord{Alertmanagers: map[string]bool{address: known}})
	}
}
