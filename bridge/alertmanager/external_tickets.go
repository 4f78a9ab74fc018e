package alertmanager

import (
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/dispatch"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

// An external Alertmanager chooses a ticket's key itself, and closes no ticket
// for an integration with send_resolved: false. The routes that qualm init writes
// send short alerts to just such a receiver, the -once twin. Where that would
// leave a ticket behind, a short alert is posted with labels that lead it to the
// main receiver instead.

// remoteTickets says what a receiver of an external Alertmanager does with tickets.
type remoteTickets struct{ opens, leavesOpen bool }

// readTickets goes through the receivers of a configuration, which may be of another version.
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
func (v view) opensTicket(labels model.LabelSet) bool {
	return slices.ContainsFunc(v.routes(labels), func(r *dispatch.Route) bool { return v.tickets[r.RouteOpts.Receiver].opens })
}

// labelsFor returns the labels to post an alert with.
func (v view) labelsFor(e *entry) model.LabelSet {
	if !e.Short {
		return e.labels
	}
	for _, r := range v.routes(e.labels) {
		twin := r.RouteOpts.Receiver
		main, isTwin := strings.CutSuffix(twin, onceSuffix)
		// A repeat should open no ticket beside its incident's, even one that closes.
		if t := v.tickets[twin]; !isTwin || !(t.leavesOpen || (t.opens && e.repeats != nil)) || !v.tickets[main].opens {
			continue
		}
		labels := e.labels.Clone()
		delete(labels, labelKind)
		if e.repeats != nil {
			labels[labelNotice] = e.repeats.labels[labelNotice] // It joins its incident's group, and so its ticket.
		}
		if slices.ContainsFunc(v.routes(labels), func(r *dispatch.Route) bool { return r.RouteOpts.Receiver == main }) {
			return labels
		}
	}
	return e.labels
}
