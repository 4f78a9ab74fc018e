package alertmanager

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/alertmanager/dispatch"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
)

// An orphan is an alert of this installation that fires in an external Alertmanager but that the
// store does not know: one opened after the backup that was restored. It would fire for
// alertLifetime, so each sender resolves it.
//
// The store may also be a copy that runs beside its original. So an alert is never resolved while
// another qualm still posts it, whether only the other knows it or both inherited it from before
// the copy was made.

const (
	// sweepInterval is how often alerts are listed while some are inherited.
	// Otherwise they are listed each resendInterval.
	sweepInterval = 20 * time.Second
	// abandonedAfter is how long an alert must go unposted to count as abandoned. A running qualm
	// posts it at least twice in that time.
	abandonedAfter = 3*resendInterval + sweepInterval
	// annotationSender holds the origin of the qualm that last posted an inherited alert.
	annotationSender = "qualm_sender"
	// resolutionOrphaned is the resolution that an orphan is ended with.
	resolutionOrphaned = "orphaned"
)

// remoteAlert is a firing alert as an Alertmanager lists it.
type remoteAlert struct {
	model.Alert
	UpdatedAt time.Time `json:"updatedAt"` // by Alertmanager's clock
	abandoned bool
}

// incidentAlerts lists the alerts of a project's incidents, from any origin.
func (c client) incidentAlerts(ctx context.Context, project string) (alerts []remoteAlert, err error) {
	filter := []string{labelProject + "=" + strconv.Quote(project), labelIncident + `!=""`}
	err = c.get(ctx, "alerts", url.Values{"filter": filter}, &alerts)
	return slices.DeleteFunc(alerts, func(a remoteAlert) bool {
		return string(a.Labels[labelProject]) != project || a.Labels[labelOccurrence] != "" // Short alerts end by themselves.
	}), err
}

// abandoned reports whether nobody has posted an alert for abandonedAfter. Time in which this
// process could not list alerts does not count, because another may have been unable to post too.
func (n *Notifier) abandoned(a remoteAlert, past, listingSince time.Time) bool {
	return min(past.Sub(a.UpdatedAt), time.Since(listingSince)) >= cmp.Or(n.options.abandonedAfter, abandonedAfter)
}

// storedAs returns the store's version of a listed alert, or nil if the store does not have its incident.
func (p *project) storedAs(a remoteAlert) *wantedAlert {
	alert, ok := p.owner.Alert(incident.AlertID(string(a.Labels[labelIncident]), string(a.Labels[labelNotice])))
	if !ok {
		return nil
	}
	stored := p.newAlert(alert)
	stored.labels[labelSeverity] = a.Labels[labelSeverity] // An incident that has become critical has a second alert.
	if !stored.labels.Equal(a.Labels) {
		return nil
	}
	return stored
}

func (n *Notifier) allProjects() []*project {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Values(n.projects))
}

// inherited reports whether the alert was opened under an earlier origin. If so, a copy of the
// store may want it too.
func (w *wantedAlert) inherited() bool {
	own := w.project.origin.String()
	return own != "" && !w.Short && string(w.labels[labelOrigin]) != own
}

// sweepLoop sweeps each project at once and then periodically.
func (s *sender) sweepLoop(ctx context.Context) {
	n := s.backend.n
	type sweeps struct{ first, last time.Time } // with no failure between them
	swept := map[*project]sweeps{}
	for {
		n.mu.Lock()
		// Without jitter, two qualms that post in step might never see each other's posts.
		s.jitter = rand.N(resendInterval / 2)
		n.mu.Unlock()
		for _, p := range n.allProjects() {
			origin := p.owner.Origin()
			isLeader, inherits := s.setOrigin(p, origin)
			if !isLeader || origin.Installation == "" || (!inherits && time.Since(swept[p].last) < resendInterval) {
				continue
			}
			first := cmp.Or(swept[p].first, time.Now())
			if err := s.sweep(ctx, p, origin, first); err != nil { // Failed posts already report an unreachable Alertmanager.
				delete(swept, p)
			} else {
				swept[p] = sweeps{first, time.Now()}
			}
		}
		if !await(ctx, time.After(sweepInterval)) {
			return
		}
	}
}

func (s *sender) setOrigin(p *project, origin incident.Origin) (isLeader, inherits bool) {
	p.n.mu.Lock()
	defer p.n.mu.Unlock()
	p.origin = origin
	for _, w := range p.alerts {
		if w.inherited() {
			return p.isLeader(), true
		}
	}
	return p.isLeader(), false
}

// sweep resolves a project's orphans, and marks the alerts that another qualm also posts.
func (s *sender) sweep(ctx context.Context, p *project, origin incident.Origin, listingSince time.Time) error {
	asked := time.Now()
	listed, err := s.incidentAlerts(ctx, p.name)
	if err != nil {
		return err
	}
	past, _ := s.clock()
	for i := range listed {
		listed[i].abandoned = p.n.abandoned(listed[i], past, listingSince)
	}
	var ends []model.Alert
	for _, a := range s.markShared(p, listed, asked) {
		stored := p.storedAs(a) // A project is attached before it wants any alert.
		if stored == nil {
			s.checkNumberClash(p, a)
		}
		switch {
		case installationOf(a.Labels) != origin.Installation:
		case !a.abandoned:
		case stored == nil:
			ends = append(ends, endOfOrphan(a.Alert, past))
		case stored.ended(): // This Alertmanager was down for too long to get the recovery.
			ends = append(ends, stored.render(true, past).Alert)
		}
	}
	return s.endOrphans(ctx, p, ends)
}

// markShared marks the wanted alerts that another qualm also posts, and returns the listed alerts
// that are not wanted.
func (s *sender) markShared(p *project, listed []remoteAlert, asked time.Time) (unwanted []remoteAlert) {
	n := p.n
	n.mu.Lock()
	defer n.mu.Unlock()
	firing := map[*wantedAlert]remoteAlert{}
	for _, a := range listed {
		if w := n.alerts[a.Fingerprint()]; w != nil {
			firing[w] = a
		} else {
			unwanted = append(unwanted, a)
		}
	}
	shared := 0
	for _, w := range p.alerts {
		post := s.posted[w]
		a, fires := firing[w]
		sender := a.Annotations[annotationSender]
		switch {
		case post == nil:
		case !fires || a.abandoned:
			post.shared = false
		case post.shared || post.sender == "" || !post.senderSince.Before(asked):
		case sender != post.sender && string(sender) != p.origin.String():
			post.shared = true
			shared++
		}
	}
	if shared > 0 {
		n.options.Logger.Warn("Another qualm with a copy of this store posts the same alerts; stop one, or remove its `alerting`",
			"alertmanager", s.base.Host, "project", p.name, "alerts", shared)
	}
	s.wake.raise()
	return unwanted
}

// checkNumberClash warns if Alertmanager may group this unknown alert with the project's incident
// of the same number.
func (s *sender) checkNumberClash(p *project, a remoteAlert) {
	p.n.mu.Lock()
	defer p.n.mu.Unlock()
	mixes := slices.ContainsFunc(s.remote.routes(a.Labels), func(route *dispatch.Route) bool {
		return groupsByNumber(&route.RouteOpts) && !groupsBy(&route.RouteOpts, labelOrigin)
	})
	if mixes && !p.numbersClash {
		p.numbersClash = true
		p.n.options.Logger.Warn("Alertmanager may put this project's incidents in one message with those of another store; add "+labelOrigin+" to its routes' group_by",
			"alertmanager", s.base.Host, "project", p.name)
	}
}

func (c client) endOrphans(ctx context.Context, p *project, ends []model.Alert) error {
	for batch := range slices.Chunk(ends, batchSize) {
		p.n.mu.Lock()
		isLeader := p.isLeader()
		p.n.mu.Unlock()
		if !isLeader {
			return nil
		}
		if err := c.postAlerts(ctx, batch); err != nil {
			p.n.options.Logger.Warn("Cannot end alerts that no open incident stands behind",
				"alertmanager", c.base.Host, "project", p.name, "err", describeFailure(err))
			return err
		}
		p.n.options.Logger.Info("Ended alerts that no open incident stands behind",
			"alertmanager", c.base.Host, "project", p.name, "alerts", len(batch))
	}
	return nil
}

// endOfOrphan says in the summary that this is no recovery, since that is what every template shows.
func endOfOrphan(a model.Alert, now time.Time) model.Alert {
	a.Annotations = a.Annotations.Merge(model.LabelSet{
		"resolution": resolutionOrphaned,
		"summary":    "Not a recovery, qualm no longer tracks this: " + cmp.Or(a.Annotations["summary"], a.Labels[model.AlertNameLabel]),
		"description": "This is not a recovery. qualm's store does not have this incident, as happens when an earlier backup is restored. " +
			"If the problem lasts, a new incident will open.",
	})
	// The links name an incident number that may have been reused.
	delete(a.Annotations, "url")
	a.GeneratorURL = ""
	a.EndsAt = now
	if a.StartsAt.After(now) {
		a.StartsAt = now
	}
	return a
}
