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

// relayed is all that the relay reads of an alert in Alertmanager's webhook.
type relayed struct {
	Status      model.AlertStatus `json:"status"`
	Labels      map[string]string `json:"labels"`
	Annotations struct {
		Resolution string `json:"resolution"`
	} `json:"annotations"`
}

// endsOrphanOf reports whether the alert is the end that a sweep gave to one of the project's orphans.
func (r relayed) endsOrphanOf(p *project) bool {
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
	lanes := signedOf(n.setup.lanes[receiver])
	n.mu.Unlock()
	if len(lanes) == 0 {
		writeError(w, http.StatusNotFound, fmt.Sprintf("no signed webhook joins the receiver %s; add one under alerting.webhooks", usertext.Quote(receiver)))
		return
	}
	var request struct {
		Alerts []relayed `json:"alerts"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&request); err != nil || len(request.Alerts) == 0 {
		writeError(w, http.StatusBadRequest, "expected Alertmanager's webhook JSON, of at most 64 MiB and with at least one alert")
		return
	}
	items, understood := n.confirm(request.Alerts, allowed)
	if !understood {
		writeError(w, http.StatusUnprocessableEntity, "no stored incident agrees with these alerts; route only this qualm's own alerts to the relay")
		return
	}
	if failures := n.relay(lanes, items); len(failures) > 0 {
		writeError(w, http.StatusBadGateway, strings.Join(failures, "; ")) // Alertmanager tries again after a 5xx.
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, "{\"relayed\":%d}\n", len(items))
}

// confirm returns the claims that stored state bears out.
func (n *Notifier) confirm(claims []relayed, allowed func(string) bool) (items []item, understood bool) {
	seen := map[model.Fingerprint]bool{}
	for _, claim := range claims {
		p, id, resolved := n.project(claim.Labels[labelProject]), claim.Labels[labelIncident], claim.Status == model.AlertResolved
		if p == nil || !allowed(p.name) {
			continue
		}
		if occurrence := claim.Labels[labelOccurrence]; occurrence != "" {
			id = occurrence
			if resolved { // The end of a short alert is no news.
				understood = true
				continue
			}
		}
		e, wanted := p.lookUp(id)
		if about := claim.Labels[labelIncident]; e == nil && about != "" && about != id {
			e, wanted = p.lookUp(about) // A repeat that Alertmanager was slow to send.
		}
		if e == nil || string(e.labels[labelOrigin]) != claim.Labels[labelOrigin] {
			// The end of an orphan has nothing to sign. Any other alert is refused, so that
			// Alertmanager sends it again: this replica may only be behind the others.
			understood = understood || claim.endsOrphanOf(p)
			continue
		}
		// The page of a short episode comes after its end, but before it is forgotten.
		if seen[e.id] || (resolved && !e.ended()) || (!resolved && e.ended() && !wanted) {
			continue
		}
		seen[e.id] = true
		items = append(items, item{alert: e.render(resolved, time.Now()), resolved: resolved, entry: e})
	}
	return items, understood || len(items) > 0
}

func (n *Notifier) relay(lanes []*lane, items []item) (failures []string) {
	if len(items) == 0 {
		return nil
	}
	var wg sync.WaitGroup
	for _, l := range lanes {
		wg.Go(func() {
			m := message{id: messageID(l.key(), items), items: items}
			o := n.attempt(l, m, notify.MinTimeout)
			n.mu.Lock()
			defer n.mu.Unlock()
			n.logAttempt(l, m, o, &l.relayed)
			if !o.status.Settled() {
				failures = append(failures, l.name+": "+o.err)
			}
		})
	}
	wg.Wait()
	return failures
}
