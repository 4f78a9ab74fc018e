package alertmanager

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/internal/usertext"
)

// relayedAlert is what the relay reads of an alert in Alertmanager's webhook.
type relayedAlert struct {
	Status      model.AlertStatus `json:"status"`
	Labels      map[string]string `json:"labels"`
	Annotations struct {
		Resolution string `json:"resolution"`
	} `json:"annotations"`
}

// endsOrphanOf reports whether the alert is the end that a sweep gave to one of the project's orphans.
func (r relayedAlert) endsOrphanOf(p *project) bool {
	if r.Status != model.AlertResolved || r.Annotations.Resolution != resolutionOrphaned {
		return false
	}
	installation := incident.ParseOrigin(r.Labels[labelOrigin]).Installation
	return installation != "" && installation == p.owner.Origin().Installation
}

// Relay takes an external Alertmanager's webhook and sends the receiver's
// signed webhooks. The request only says which incidents are meant; what is
// signed comes from stored state. allowed says which projects the caller may see.
func (n *Notifier) Relay(w http.ResponseWriter, r *http.Request, receiver string, allowed func(project string) bool) {
	n.mu.Lock()
	integrations := signedOnly(n.loaded.integrations[receiver])
	n.mu.Unlock()
	if len(integrations) == 0 {
		writeError(w, http.StatusNotFound, fmt.Sprintf("no signed webhook joins the receiver %s; add one under alerting.webhooks", usertext.Quote(receiver)))
		return
	}
	var request struct {
		Alerts []relayedAlert `json:"alerts"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&request); err != nil || len(request.Alerts) == 0 {
		writeError(w, http.StatusBadRequest, "expected Alertmanager's webhook JSON, of at most 64 MiB and with at least one alert")
		return
	}
	items, understood := n.verifyRelayed(request.Alerts, allowed)
	if !understood {
		writeError(w, http.StatusUnprocessableEntity, "no stored incident agrees with these alerts; route only this qualm's own alerts to the relay")
		return
	}
	if failures := n.relay(integrations, items); len(failures) > 0 {
		writeError(w, http.StatusBadGateway, strings.Join(failures, "; ")) // Alertmanager tries again after a 5xx.
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, "{\"relayed\":%d}\n", len(items))
}

// verifyRelayed returns the relayed alerts that agree with the stored state.
func (n *Notifier) verifyRelayed(relayed []relayedAlert, allowed func(string) bool) (items []messageAlert, understood bool) {
	seen := map[model.Fingerprint]bool{}
	for _, posted := range relayed {
		p := n.project(posted.Labels[labelProject])
		id := incident.AlertID(posted.Labels[labelIncident], posted.Labels[labelNotice])
		resolved := posted.Status == model.AlertResolved
		if p == nil || !allowed(p.name) {
			continue
		}
		if occurrence := posted.Labels[labelOccurrence]; occurrence != "" {
			id = occurrence
			if resolved { // The end of a short alert is not sent.
				understood = true
				continue
			}
		}
		w, wanted := p.lookUp(id)
		if about := posted.Labels[labelIncident]; w == nil && about != "" && posted.Labels[labelOccurrence] != "" {
			w, wanted = p.lookUp(about) // A repeat that Alertmanager was slow to send.
		}
		if w == nil || string(w.labels[labelOrigin]) != posted.Labels[labelOrigin] {
			// The end of an orphan has nothing to sign. Any other alert is refused, so that
			// Alertmanager sends it again: this replica may only be behind the others.
			understood = understood || posted.endsOrphanOf(p)
			continue
		}
		// The page of a brief incident may arrive after its end, but only while it is still wanted.
		if seen[w.id] || (resolved && !w.ended()) || (!resolved && w.ended() && !wanted) {
			continue
		}
		seen[w.id] = true
		items = append(items, messageAlert{alert: w.render(resolved, time.Now()), resolved: resolved, wanted: w})
	}
	return items, understood || len(items) > 0
}

func (n *Notifier) relay(integrations []*integration, items []messageAlert) (failures []string) {
	if len(items) == 0 {
		return nil
	}
	var wg sync.WaitGroup
	for _, in := range integrations {
		wg.Go(func() {
			m := message{id: messageID(in.key(), items), alerts: items}
			o := n.send(in, m, notify.MinTimeout)
			n.mu.Lock()
			defer n.mu.Unlock()
			n.logAttempt(in, m, o, &in.relayFailures)
			if !o.status.Settled() {
				failures = append(failures, in.name+": "+o.err)
			}
		})
	}
	wg.Wait()
	return failures
}
