package engine

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// mergeRemovedSlices frees the series that have a label which is no longer a slice, and reports whether
// there were any. Each goes into the series that gets its results from now on, so that rules keep their baselines.
func (set *SeriesSet) mergeRemovedSlices() bool {
	merged := false
	for _, s := range set.all {
		if !set.hasRemovedSlice(s) {
			continue
		}
		key := set.currentKey(s.Key)
		into := set.byKey[key]
		if into == nil {
			into = set.add(key)
		}
		into.Merge(&s.Series)
		merged = true
	}
	if merged {
		set.all = slices.DeleteFunc(set.all, set.hasRemovedSlice)
		set.reindex()
	}
	return merged
}

func (set *SeriesSet) hasRemovedSlice(s *seriesState) bool {
	return slices.ContainsFunc(s.Slices, func(l result.Label) bool { return !slices.Contains(set.Settings.Slices, l.Name) })
}

// currentKey returns the key that a series' results have now, without the slices that were removed.
func (set *SeriesSet) currentKey(key string) string {
	if s := set.byKey[key]; set.Format < 2 || s != nil && !set.hasRemovedSlice(s) {
		return key
	}
	id := series.ParseKey(key)
	r := result.Result{Subject: id.Subject, Suite: id.Suite, Env: id.Env, Check: id.Check, Labels: id.Slices}
	return string(series.AppendKey(nil, &r, set.Settings.Slices))
}

// CurrentPart implements rules.Catalog. The run itself stays as it was stored.
func (set *SeriesSet) CurrentPart(part *series.Part) *series.Part {
	key := set.currentKey(part.Key)
	if key == part.Key {
		return part
	}
	moved := *part
	moved.Key = key
	return &moved
}
