package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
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
		u.leftOutKey, u.leftOutOf = string(in.key), nil
		id := series.ParseKey(u.leftOutKey)
		for _, rule := range in.rules.all {
			u.leftOutOf = append(u.leftOutOf, rule.GroupsFor(&id)...)
		}
	}
	for _, g := range u.leftOutOf {
		g.NoteLeftOut(r, r.TimeOn(in.env.Now))
	}
	out := in.out
	out.LeftOut = append(out.LeftOut, index)
	if len(out.LeftOutSeries) < maxNamedSeries {
		if name := in.seriesName(r); !slices.Contains(out.LeftOutSeries, name) {
			out.LeftOutSeries = append(out.LeftOutSeries, name)
		}
	}
}

// Unjudged lists, in order, the results of an upload that no rule saw.
func Unjudged(skipped, leftOut []int) []int {
	return slices.Sorted(slices.Values(slices.Concat(skipped, leftOut)))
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
