package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// maxNamedSeries is how many of the series that were left out an answer names.
const maxNamedSeries = 5

const seriesAdvice = "Keep values that are ever new, such as ids, out of subject, suite, check, env and the slices"

// lacksRoom reports whether a result's series is new and would pass the limit.
func (e *Engine) lacksRoom(r *result.Result) bool {
	return len(e.Series) >= e.Settings.SeriesLimit() && e.needsSeries(r)
}

// needsSeries reports whether a result would make a new series, whose key it leaves in e.key.
func (e *Engine) needsSeries(r *result.Result) bool {
	e.key = series.AppendKey(e.key[:0], r, e.Settings.Slices)
	return !r.Simulated && e.bySeries[string(e.key)] == nil
}

func (e *Engine) seriesName(r *result.Result) string {
	id := series.ParseKey(string(series.AppendKey(nil, r, e.Settings.Slices)))
	return "{" + id.Labels().String() + "}"
}

// leaveOut notes a result that stays in the store, but that no metric or rule sees.
func (e *Engine) leaveOut(index int, r *result.Result) {
	out := e.out
	out.LeftOut = append(out.LeftOut, index)
	if len(out.LeftOutSeries) < maxNamedSeries {
		if name := e.seriesName(r); !slices.Contains(out.LeftOutSeries, name) {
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
		strings.Join(o.LeftOutSeries, ", "), seriesAdvice)
}

// admitSeries refuses a whole upload whose new series would pass the limit. Only format 1 does that.
func (e *Engine) admitSeries(u *Upload) *Refusal {
	room := e.Settings.SeriesLimit() - len(e.Series)
	if e.Format >= 2 || u.Count <= room || u.Lenient {
		return nil
	}
	fresh := map[string]struct{}{}
	for _, r := range u.Results.All() {
		if !e.needsSeries(r) {
			continue
		}
		fresh[string(e.key)] = struct{}{}
		if len(fresh) > room {
			return refuse(TooMany, "the new series %s would pass the project's limit of %d series; known series go on. %s",
				e.seriesName(r), e.Settings.SeriesLimit(), seriesAdvice)
		}
	}
	return nil
}
