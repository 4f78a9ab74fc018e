package alertmanager

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/exporter/result"
)

// get returns an alert's entry for an integration, and whether the alert has an entry for any integration.
func (s *store) get(id model.Fingerprint, in *integration) (entry logEntry, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	integrations, known := s.log[id]
	return integrations[in.key()], known
}

// set records the new states of alerts at an integration, as one record.
func (s *store) set(in *integration, t thread, states map[logState][]model.Fingerprint) {
	var change storeRecord
	for state, alerts := range states {
		entry := logEntry{State: state, Time: result.At(time.Now()), Thread: t}
		change.Updates = append(change.Updates, logUpdate{Integration: in.key(), Entry: entry, Alerts: alerts})
	}
	if len(change.Updates) > 0 {
		s.add(change)
	}
}

func (s *store) forget(alerts []model.Fingerprint) {
	if len(alerts) > 0 {
		s.add(storeRecord{Forget: alerts})
	}
}

// stale lists the alerts with no entry newer than the retention.
func (s *store) stale() (alerts []model.Fingerprint) {
	horizon := result.At(time.Now().Add(-retention))
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, integrations := range s.log {
		if !slices.ContainsFunc(slices.Collect(maps.Values(integrations)), func(entry logEntry) bool { return entry.Time > horizon }) {
			alerts = append(alerts, id)
		}
	}
	return alerts
}

func (s *store) allEntries() (all []logUpdate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, integrations := range s.log {
		for key, entry := range integrations {
			all = append(all, logUpdate{Integration: key, Entry: entry, Alerts: []model.Fingerprint{id}})
		}
	}
	return all
}

// logSent records a sent message in the notification log. It runs under Notifier.mu.
func (n *Notifier) logSent(in *integration, t thread, items []messageAlert) {
	states := map[logState][]model.Fingerprint{}
	for _, it := range items {
		state := sentFiring
		if it.resolved {
			state = sentResolved
		}
		if id := it.alert.Fingerprint(); it.wanted == nil || n.alerts[id] != nil {
			states[state] = append(states[state], id)
		}
	}
	n.logStates(in, t, states)
}

// logStates writes to the notification log and issues the receipts that follow.
func (n *Notifier) logStates(in *integration, t thread, states map[logState][]model.Fingerprint) {
	n.store.set(in, t, states)
	// A reload may have changed the routes since the attempt began.
	if b, ok := n.backend.(*embedded); ok {
		for _, ids := range states {
			for _, id := range ids {
				if w := n.alerts[id]; w != nil {
					b.issueReceipts(w)
				}
			}
		}
	}
}
