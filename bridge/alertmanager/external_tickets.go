package alertmanager

import (
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/dispatch"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

// An external Alertmanager chooses a ticket's key itself, and never closes the ticket of an
// integration with send_resolved: false. The routes that qualm init writes send short alerts to
// such a receiver, whose name ends in -once. Where that would leave a ticket open, a short alert
// is posted with labels that route it to the main receiver instead.

// remoteTickets says what a receiver of an external Alertmanager does with tickets.
type remoteTickets struct{ opens, leavesOpen bool }

// readTickets reads the receivers of a configuration, which may be for another version of Alertmanager.
func readTickets(receivers []map[string]yaml.Node) map[string]remoteTickets {
	byReceiver := map[string]remoteTickets{}
	for _, receiver := range receivers {
		var tickets remoteTickets
		for _, channel := range ticketChannels {
			var configs []struct {
				SendResolved *bool `yaml:"send_resolved"`
			}
			node := receiver[channel+"_configs"]
			if node.Decode(&configs) != nil {
				continue
			}
			for _, c := range configs {
				tickets.opens = true
				tickets.leavesOpen = tickets.leavesOpen || (c.SendResolved != nil && !*c.SendResolved)
			}
		}
		byReceiver[receiver["name"].Value] = tickets
	}
	return byReceiver
}

// opensTicket reports whether an alert with these labels reaches an integration that opens tickets.
func (r remoteState) opensTicket(labels model.LabelSet) bool {
	return slices.ContainsFunc(r.routes(labels), func(route *dispatch.Route) bool { return r.tickets[route.RouteOpts.Receiver].opens })
}

// labelsFor returns the labels to post an alert with.
func (r remoteState) labelsFor(w *wantedAlert) model.LabelSet {
	if !w.Short {
		return w.labels
	}
	for _, route := range r.routes(w.labels) {
		once := route.RouteOpts.Receiver
		main, isOnce := strings.CutSuffix(once, onceSuffix)
		// A repeat should not open a second ticket for its incident, even one that is closed later.
		tickets := r.tickets[once]
		opensExtra := tickets.leavesOpen || (tickets.opens && w.repeatOf != nil)
		if !isOnce || !opensExtra || !r.tickets[main].opens {
			continue
		}
		labels := w.labels.Clone()
		delete(labels, labelKind)
		if w.repeatOf != nil {
			labels[labelNotice] = w.repeatOf.labels[labelNotice] // It joins its incident's group, and so its ticket.
		}
		if slices.ContainsFunc(r.routes(labels), func(route *dispatch.Route) bool { return route.RouteOpts.Receiver == main }) {
			return labels
		}
	}
	return w.labels
}
