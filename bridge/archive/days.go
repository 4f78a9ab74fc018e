package archive

import (
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/exporter/series"
)

// selectionKey names the sum of a scope's series, of one check's, or one series.
func selectionKey(s series.Identity) string { return groupKey(s.Key()+s.Check, s.Slices) }

// storedUnder returns the archive's day for a day's tally. That is later by as
// many days as tallies are kept, so that a short retention does not remove them.
func storedUnder(day series.Day) journal.Day { return journal.Day(day + engine.KeptDays) }

// addDays stores days that have left memory, summed for each scope, check and
// series. Old results may bring a day again, and then its items add up.
func (a *Archive) addDays(seq uint64, aged []engine.AgedDays) {
	type place struct {
		key string
		day series.Day
	}
	sums := map[place]*series.Tally{}
	for _, one := range aged {
		keys := []string{selectionKey(series.Identity{Scope: one.Scope}), selectionKey(series.Identity{Scope: one.Scope, Check: one.Check})}
		if len(one.Slices) > 0 {
			keys = append(keys, selectionKey(one.Identity))
		}
		for _, key := range keys {
			for i := range one.Days {
				at := place{key, one.Days[i].Day}
				if sums[at] == nil {
					sums[at] = &series.Tally{}
				}
				sums[at].Merge(&one.Days[i].Tally)
			}
		}
	}
	for at, sum := range sums {
		add(a, daysTable, storedUnder(at.day), at.key+number(seq), sum)
	}
}

// MergeDays adds to days what the entries up to last have archived for a
// selection: a scope, a scope with a check, or one series.
func (a *Archive) MergeDays(days *engine.Days, selection series.Identity, last uint64) error {
	key, lastDay := selectionKey(selection), days.First+series.Day(len(days.Tallies)-1)
	query := journal.Query{Table: daysTable, FirstDay: storedUnder(days.First), LastDay: storedUnder(lastDay), Prefix: key, Before: key + number(last+1)}
	for item, err := range a.store.Scan(query) {
		if err != nil {
			return err
		}
		tally, err := decodeValue[series.Tally](item)
		if err != nil {
			return err
		}
		days.Add(series.Day(item.Day)-engine.KeptDays, tally)
	}
	return nil
}
