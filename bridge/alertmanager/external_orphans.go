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

// An external Alertmanager may hold alerts of this installation that the store
// does not know: those opened after the backup that was restored. They would
// fire until their lease ends, so each sender ends them.
//
// The store may also be a copy that runs beside its original. So nothing is ended
// that another qualm still posts: neither an alert that only the other knows, nor
// one that both have inherited from before the copy was made.

const (
	// sweepInterval is how often alerts are listed while some are inherited.
	// Otherwise they are listed each resendInterval.
	sweepInterval = 20 * time.Second
	// abandonedAfter is how long nobody must have posted an alert. A running qualm posts it at least twice in that time.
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
func (e endpoint) incidentAlerts(ctx context.Context, project string) (alerts []remoteAlert, err error) {
	filter := []string{labelProject + "=" + strconv.Quote(project), labelIncident + `!=""`}
	err = e.get(ctx, "alerts", url.Values{"filter": filter}, &alerts)
	return slices.DeleteFunc(alerts, func(a remoteAlert) bool {
		return string(a.Labels[labelProject]) != project || a.Labels[labelOccurrence] != "" // Short alerts end by themselves.
	}), err
}

// abandoned reports whether nobody has posted an alert for long, though they could have.
// While this process could not list alerts, another may not have been able to post them.
func (s *sender) abandoned(a remoteAlert, listingSince time.Time) bool {
	past, _ := s.clock()
	return min(past.Sub(a.UpdatedAt), time.Since(listingSince)) >= cmp.Or(s.backend.n.options.abandonedAfter, abandonedAfter)
}

// inherited reports whether the alert was opened before this qualm began to act, so that a copy may want it too.
func (e *entry) inherited() bool {
	own := e.project.origin.String()
	return own != "" && !e.Short && string(e.labels[labelOrigin]) != own
}

// leads reports whether this process acts for the project, under Notifier.mu.
// A replica does not before it has taken the lease.
func (p *project) leads() bool {
	if p.held == nil {
		return p.n.store.replica == nil
	}
	return p.held()
}

// keepSweeping sweeps each project at once and then from time to time.
func (s *sender) keepSweeping(ctx context.Context) {
	n := s.backend.n
	type sweeps struct{ first, last time.Time } // with no failure between them
	swept := map[*project]sweeps{}
	for {
		n.mu.Lock()
		projects := slices.Collect(maps.Values(n.projects))
		// Two that post at the same steady pace might each overwrite the other's posts unseen.
		s.jitter = rand.N(resendInterval / 2)
		n.mu.Unlock()
		for _, p := range projects {
			origin := p.owner.Origin()
			leads, inherits := s.learnOrigin(p, origin)
			if !leads || origin.Installation == "" || (!inherits && time.Since(swept[p].last) < resendInterval) {
				continue
			}
			first := cmp.Or(swept[p].first, time.Now())
			if err := s.sweep(ctx, p, origin, first); err != nil { // Posting reports an Alertmanager that is out of reach.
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

func (s *sender) learnOrigin(p *project, origin incident.Origin) (leads, inherits bool) {
	p.n.mu.Lock()
	defer p.n.mu.Unlock()
	p.origin = origin
	for _, e := range p.entries {
		if e.inherited() {
			return p.leads(), true
		}
	}
	return p.leads(), false
}

// sweep ends a project's orphans, and notes which of its alerts another qualm posts.
func (s *sender) sweep(ctx context.Context, p *project, origin incident.Origin, listingSince time.Time) error {
	asked := time.Now()
	listed, err := s.incidentAlerts(ctx, p.name)
	if err != nil {
		return err
	}
	for i := range listed {
		listed[i].abandoned = s.abandoned(listed[i], listingSince)
	}
	var ends []model.Alert
	for _, a := range s.noteWanted(p, listed, asked) {
		// The store has the last word, since a project is attached before it wants anything.
		var stored *entry
		if alert, ok := p.owner.Alert(string(a.Labels[labelIncident])); ok {
			stored = p.newEntry(alert)
		}
		known := stored != nil && stored.id == a.Fingerprint()
		if !known {
			s.noteStranger(p, a)
		}
		past, _ := s.clock()
		switch {
		case installationOf(a.Labels) != origin.Installation:
		case !a.abandoned:
		case !known:
			ends = append(ends, endOfOrphan(a.Alert, past))
		case stored.ended(): // This Alertmanager was away for too long to get the recovery.
			ends = append(ends, stored.render(true, past).Alert)
		}
	}
	return s.endOrphans(ctx, p, ends)
}

// noteWanted finds out which wanted alerts another qualm posts too, and returns the alerts that are not wanted.
func (s *sender) noteWanted(p *project, listed []remoteAlert, asked time.Time) (unwanted []remoteAlert) {
	n := p.n
	n.mu.Lock()
	defer n.mu.Unlock()
	firing := map[*entry]remoteAlert{}
	for _, a := range listed {
		if e := n.entries[a.Fingerprint()]; e != nil {
			firing[e] = a
		} else {
			unwanted = append(unwanted, a)
		}
	}
	shared := 0
	for _, e := range p.entries {
		post := s.posted[e]
		a, fires := firing[e]
		sender := a.Annotations[annotationSender]
		switch {
		case post == nil:
		case !fires || a.abandoned:
			post.shared = false
		case post.shared || post.sender == "" || !post.signed.Before(asked):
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

// noteStranger learns that another store numbers incidents under the project's name.
func (s *sender) noteStranger(p *project, a remoteAlert) {
	p.n.mu.Lock()
	defer p.n.mu.Unlock()
	mixes := slices.ContainsFunc(s.view.routes(a.Labels), func(r *dispatch.Route) bool {
		return groupsByNumber(&r.RouteOpts) && !groupsBy(&r.RouteOpts, labelOrigin)
	})
	if mixes && !p.numbersClash {
		p.numbersClash = true
		p.n.options.Logger.Warn("Alertmanager may put this project's incidents in one message with those of another store; add "+labelOrigin+" to its routes' group_by",
			"alertmanager", s.base.Host, "project", p.name)
	}
}

func (s *sender) endOrphans(ctx context.Context, p *project, ends []model.Alert) error {
	for batch := range slices.Chunk(ends, batchSize) {
		p.n.mu.Lock()
		leads := p.leads()
		p.n.mu.Unlock()
		if !leads {
			return nil
		}
		if err := s.postAlerts(ctx, batch); err != nil {
			p.n.options.Logger.Warn("Cannot end alerts that no open incident stands behind", "alertmanager", s.base.Host, "project", p.name, "err", describeFailure(err))
			return err
		}
		p.n.options.Logger.Info("Ended alerts that no open incident stands behind", "alertmanager", s.base.Host, "project", p.name, "alerts", len(batch))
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
	// They lead to a number that another incident may have by now.
	delete(a.Annotations, "url")
	a.GeneratorURL = ""
	a.EndsAt = now
	if a.StartsAt.After(now) {
		a.StartsAt = now
	}
	return a
}
