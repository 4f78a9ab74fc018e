package alertmanager

import (
	"time"

	"github.com/prometheus/alertmanager/dispatch"
	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"
)

// remoteState is what an external Alertmanager's API reported at one time.
type remoteState struct {
	at          time.Time
	started     string                   // It changes with each restart.
	route       *dispatch.Route          // nil if it shows none
	tickets     map[string]remoteTickets // by receiver
	silences    []remoteSilence
	inhibitedBy map[string][]string // by fingerprint
}

type remoteSilence struct {
	id       string
	matchers labels.Matchers
	active   bool
	end      time.Time
}

// routes returns the routes that take an alert, if Alertmanager shows them.
func (r remoteState) routes(labels model.LabelSet) []*dispatch.Route {
	if r.route == nil {
		return nil
	}
	return r.route.Match(labels)
}

// timing is how an Alertmanager's routes treat an alert.
type timing struct {
	receivers []string
	// page is how long the alert must fire to be included in a flush.
	page time.Duration
	// recovery is the longest that its resolution may wait for a flush.
	recovery time.Duration
}

// timing uses Alertmanager's default group_wait if the API shows no route.
func (r remoteState) timing(w *wantedAlert) (t timing) {
	if r.route == nil {
		return timing{page: dispatch.DefaultRouteOpts.GroupWait, recovery: dispatch.DefaultRouteOpts.GroupWait}
	}
	for _, route := range r.routes(r.labelsFor(w)) {
		o := route.RouteOpts
		t.receivers = append(t.receivers, o.Receiver)
		t.page, t.recovery = max(t.page, o.GroupWait), max(t.recovery, o.GroupInterval)
		ownNumber := groupsByNumber(&o) && (groupsBy(&o, labelOrigin) || !w.project.numbersClash)
		if ownGroup := o.GroupByAll || (!w.Short && ownNumber); !ownGroup {
			t.page = max(t.page, o.GroupInterval) // It may join an existing group, whose group_wait is over.
		}
	}
	return t
}

// silencedBy lists an alert's active silences, and returns when its last expired silence ended.
func (r remoteState) silencedBy(w *wantedAlert) (active []string, silenceEnded time.Time) {
	for _, s := range r.silences {
		switch {
		case !s.matchers.Matches(w.labels):
		case s.active:
			active = append(active, s.id)
		case s.end.After(silenceEnded):
			silenceEnded = s.end
		}
	}
	return active, silenceEnded
}
