package engine

import (
	"bytes"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules"
)

// usualSeriesBytes is about what a series and its groups take in a snapshot.
const usualSeriesBytes = 1600

// Snapshot returns the state, and the logs of ids that belong to it by their numbers.
// The caller must not change those. No other Snapshot may run beside it.
func (e *Engine) Snapshot() (state []byte, idLogs map[uint64][]byte) {
	// It is a seventh of the heap, so it should not be copied as it grows.
	w := stored.NewSnapshotWriter(max(e.snapshotSize+e.snapshotSize/4, len(e.Series.all)*usualSeriesBytes))
	writeList(w, stored.ProjectSection, []*Engine{e}, (*Engine).saveProject)
	writeList(w, stored.IncidentsSection, e.Incidents.All(), func(in *incident.Incident) stored.Incident { return *stored.FromIncident(in) })
	writeList(w, stored.ScopesSection, e.Series.scopes, (*scopeState).save)
	writeList(w, stored.SeriesSection, e.Series.all, func(s *seriesState) stored.Series { return stored.FromSeries(&s.Series) })
	writeList(w, stored.RunsSection, e.Runs.InMemory, func(run *runs.Run) stored.Run { return *stored.FromRun(run) })
	writeList(w, stored.RulesSection, e.Rules.all, (*ruleState).save)
	for _, r := range e.Rules.all {
		stored.WriteSection(w, stored.GroupsSection, len(r.Groups), func(i int, scratch *bytes.Buffer) stored.Group {
			return stored.FromGroup(r.Groups[i], scratch)
		})
	}
	state = w.Bytes()
	e.snapshotSize = len(state)
	return state, e.ingester.ids.Closed()
}

func writeList[From, Item any](w *stored.SnapshotWriter, section stored.Section[Item], list []From, save func(From) Item) {
	stored.WriteSection(w, section, len(list), func(i int, _ *bytes.Buffer) Item { return save(list[i]) })
}

func (e *Engine) saveProject() stored.Project {
	return stored.Project{
		Seq: e.seq, Now: e.env.Now, Minute: e.env.Minute, Downtime: e.env.Downtime.Total,
		Outages:  stored.ConvertList(e.env.Downtime.Outages, func(o *rules.Interval) stored.Outage { return stored.Outage(*o) }),
		Settings: codec.Encode(&e.Settings), SliceAdded: e.env.SliceAdded, Configs: stored.ConfigHistory(e.configs),
		Format: e.Format, Restore: e.restore, Counters: stored.Counters(e.ingester.counters), APIRules: e.Rules.fromAPI,
		Switches: stored.ConvertMap(e.Rules.switches, func(s ruleSwitch) stored.RuleSwitch { return stored.RuleSwitch(s) }),
		PublicDrift: stored.ConvertMap(e.Rules.public, func(days []DriftDay) []stored.DriftDay {
			return stored.ConvertList(days, func(d *DriftDay) stored.DriftDay { return stored.DriftDay(*d) })
		}),
		Incidents: stored.FromIncidentStore(e.Incidents), Runs: stored.FromRunStore(e.Runs),
		IDs: stored.FromIDs(e.ingester.ids), Reviews: stored.Reviews(e.ingester.reviews),
		Monitors: stored.FromMonitors(e.Monitors), Sources: stored.FromSources(e.Sources),
	}
}

func (s *scopeState) save() stored.Scope {
	saved := stored.Scope{
		Scope: s.health.Scope, LatestScored: stored.RunScores(s.health.Latest), ScoredBefore: stored.RunScores(s.health.Before),
		PinnedAt: s.pinnedAt, LastRun: s.lastRun, LastRunTime: s.lastRunTime, LastCases: s.lastCases,
		RegressionIncident: s.regressionIncident, RunIncident: s.runIncident,
	}
	if s.pin != nil {
		saved.Pin = stored.FromRun(&runs.Run{Run: *s.pin})
	}
	return saved
}

func (r *ruleState) save() stored.Rule {
	return stored.Rule{
		Spec: r.spec, Slices: r.slices, Enabled: r.Enabled, FromAPI: r.fromAPI, EvaluatedAt: r.evaluatedAt, HeldUntil: r.HeldUntil,
		FillBefore: r.FillBefore, FilledFrom: r.FilledFrom, Rebuilding: r.Rebuilding, TooLate: r.TooLate, Problem: r.Problem,
		StateVersion: r.StateVersion(), Evaluator: saveState(r.Evaluator),
	}
}
