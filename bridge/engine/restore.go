package engine

import (
	"cmp"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/qualm/qualm/bridge/review"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Restore returns the engine that a snapshot was taken of, by this version or an earlier one.
func Restore(snapshot []byte, idLogs map[uint64][]byte) (*Engine, error) {
	s, err := stored.ReadSnapshot(snapshot)
	if err != nil {
		return nil, fmt.Errorf("reading the snapshot: %w", err)
	}
	e, err := restoreFrom(s, idLogs)
	if err == nil {
		e.snapshotSize = len(snapshot)
	}
	return e, err
}

func restoreFrom(s *stored.Snapshot, idLogs map[uint64][]byte) (*Engine, error) {
	p := s.Project
	settings, err := codec.Decode[Settings](p.Settings)
	if err != nil {
		return nil, err
	}
	ids, err := p.IDs.Load(idLogs)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		common: &common{Format: p.Format, seq: p.Seq}, configs: configHistory(p.Configs), restore: p.Restore,
		Runs: p.Runs.Load(s.Runs), Incidents: p.Incidents.Load(s.Incidents), Monitors: p.Monitors.Load(), Sources: p.Sources.Load(),
	}
	e.env.Now, e.env.Minute, e.env.SliceAdded = p.Now, p.Minute, p.SliceAdded
	e.env.Downtime.Total, e.env.Format = p.Downtime, p.Format
	e.env.Downtime.Outages = stored.ConvertList(p.Outages, func(o *stored.Outage) rules.Interval { return rules.Interval(*o) })
	e.connect(settings, ids)
	e.ingester.counters, e.ingester.reviews = Counters(p.Counters), review.Verdicts(p.Reviews)
	e.Series.restore(s)
	return e, e.Rules.restore(s)
}

func (set *SeriesSet) restore(snapshot *stored.Snapshot) {
	for _, s := range snapshot.Scopes {
		scope := &scopeState{
			health:   series.Health{Scope: s.Scope, Latest: series.RunScores(s.LatestScored), Before: series.RunScores(s.ScoredBefore)},
			pinnedAt: s.PinnedAt, lastRun: s.LastRun, lastRunTime: s.LastRunTime, lastCases: s.LastCases,
			regressionIncident: s.RegressionIncident, runIncident: s.RunIncident,
		}
		if s.Pin != nil {
			scope.pin = &s.Pin.Load().Run
			scope.pin.Reindex()
		}
		set.scopes = append(set.scopes, scope)
	}
	for i, s := range snapshot.Series {
		set.all = append(set.all, &seriesState{Series: s.Load()})
		snapshot.Series[i] = nil // so that both forms are not in memory at once
	}
	set.reindex()
}

func (set *RuleSet) restore(snapshot *stored.Snapshot) error {
	p := snapshot.Project
	set.fromAPI = p.APIRules
	set.switches = stored.ConvertMap(p.Switches, func(s stored.RuleSwitch) ruleSwitch { return ruleSwitch(s) })
	set.public = stored.ConvertMap(p.PublicDrift, func(days []stored.DriftDay) []DriftDay {
		return stored.ConvertList(days, func(d *stored.DriftDay) DriftDay { return DriftDay(*d) })
	})

	var loading errgroup.Group
	loading.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range snapshot.Rules {
		rule, err := rulefmt.Compile(s.Spec, s.Slices)
		if err != nil {
			return fmt.Errorf("the snapshot holds a rule that this version refuses: %w", err)
		}
		r, groups := set.newRule(rule), snapshot.Groups[i]
		set.all, snapshot.Groups[i] = append(set.all, r), nil
		loading.Go(func() error { return r.restore(s, groups) })
	}
	if err := loading.Wait(); err != nil {
		return err
	}

	set.reindex()
	for _, r := range set.all { // as linkRule does, but reading a snapshot drops nothing
		r.Unlink()
		for _, s := range set.series.all {
			r.Link(&s.Series, &s.links)
		}
	}
	return nil
}

// restore keeps every fact. It leaves out the kind's own state if that is of another version, to be rebuilt.
func (r *ruleState) restore(s *stored.Rule, groups []*stored.Group) (err error) {
	r.spec, r.slices, r.fromAPI, r.evaluatedAt = s.Spec, s.Slices, s.FromAPI, s.EvaluatedAt
	r.Enabled, r.HeldUntil, r.TooLate, r.Problem = s.Enabled, s.HeldUntil, s.TooLate, s.Problem
	r.FillBefore, r.FilledFrom = s.FillBefore, s.FilledFrom
	readable := s.StateVersion == r.StateVersion()
	r.Rebuilding = s.Rebuilding || !readable && r.Enabled
	if readable {
		err = r.Evaluator.LoadState(s.Evaluator)
	}
	for _, saved := range groups {
		g := r.AddGroup(saved.Labels)
		saved.LoadInto(g)
		if readable {
			err = cmp.Or(err, g.Detector.LoadState(saved.Detector))
		} else {
			g.Due = 0
		}
	}
	return err
}
