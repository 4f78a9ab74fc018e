package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// maxNamedSeries is how many of the series that were left out an answer names.
const maxNamedSeries = 5

// SeriesAdvice says how to stay below the series limit.
const SeriesAdvice = "Keep values that are ever new, such as ids, out of subject, suite, check, env and the slices"

func (in *ingester) seriesName(r *result.Result) string {
	id := series.ParseKey(string(series.AppendKey(nil, r, in.Settings.Slices)))
	return "{" + id.Labels().String() + "}"
}

// leaveOut notes a result that stays in the store, but that no metric or rule sees. Its series' key is in in.key.
func (in *ingester) leaveOut(index int, r *result.Result, u *uploadState) {
	if u.leftOutKey != string(in.key) {
		u.leftOutKey = string(in.key)
		u.leftOutOf = in.rules.groupsFor(u.leftOutKey)
	}
	for _, g := range u.leftOutOf {
		g.LeftOutAt = max(g.LeftOutAt, r.TimeOn(in.env.Now))
	}
	in.leaveOutOfRun(r, u.leftOutKey)
	out := in.out
	out.LeftOut = append(out.LeftOut, index)
	if len(out.LeftOutSeries) < maxNamedSeries {
		if name := in.seriesName(r); !slices.Contains(out.LeftOutSeries, name) {
			out.LeftOutSeries = append(out.LeftOutSeries, name)
		}
	}
}

// leaveOutOfRun tells a result's run that it is incomplete. A scope with no series has no runs.
func (in *ingester) leaveOutOfRun(r *result.Result, key string) {
	scope := in.series.byScope[series.Scope{Subject: r.Subject, Suite: r.Suite, Env: r.Env}]
	if r.Run != "" && scope != nil {
		in.runs.NoteLeftOut(in.runOf(scope.health.Scope, r.Run), key)
	}
}

// groupsFor returns the groups that a series would join if there were room for it.
func (set *RuleSet) groupsFor(key string) (groups []*rules.Group) {
	id := series.ParseKey(key)
	for _, r := range set.all {
		groups = append(groups, r.GroupsFor(&id)...)
	}
	return groups
}

// markIncomplete marks the shares of a run that lack some of their results.
func (set *RuleSet) markIncomplete(shares []Share, leftOut *runs.LeftOut) {
	lacking := map[*rules.Group]bool{}
	for _, key := range leftOut.Keys {
		for _, g := range set.groupsFor(set.series.currentKey(key)) {
			lacking[g] = true
		}
	}
	for i := range shares {
		shares[i].incomplete = leftOut.More || lacking[shares[i].Group]
	}
}

// LeftOutWarning says which results were left out and what to do, or "" if none were.
func (o *Output) LeftOutWarning() string {
	if len(o.LeftOut) == 0 {
		return ""
	}
	return fmt.Sprintf("the project is at its limit of series, so the results of new ones are stored but not judged or exported as metrics, such as %s. %s, or raise --storage.max-series",
		strings.Join(o.LeftOutSeries, ", "), SeriesAdvice)
}

// checkSeriesLimit1 refuses a whole upload whose new series would pass the limit, as entries of format 1 must be.
func (in *ingester) checkSeriesLimit1(u *ingest.Upload) *refusal.Error {
	limit := in.Settings.SeriesLimit()
	room := limit - len(in.series.all)
	if in.Format >= 2 || u.Count <= room || u.Lenient {
		return nil
	}
	fresh := map[string]struct{}{}
	for _, r := range u.Results.All() {
		if in.findSeries(r) != nil || r.Simulated {
			continue
		}
		fresh[string(in.key)] = struct{}{}
		if len(fresh) > room {
			return refusal.New(refusal.TooMany, "the new series %s would pass the project's limit of %d series; known series go on. %s",
				in.seriesName(r), limit, SeriesAdvice)
		}
	}
	return nil
}
