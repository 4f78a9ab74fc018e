package bridge

import (
	"slices"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/exporter/series"
)

// Selection is what a chart over days shows: all of a scope's series; with a
// check, that check's; with slices too, the one series. The archive has a sum
// for each, so that a year of a large scope reads as fast as one of a series.
type Selection series.Identity

// Members returns the selected series.
func (s Selection) Members(e *engine.Engine) []*series.Series {
	return slices.DeleteFunc(e.SeriesIn(s.Scope), func(member *series.Series) bool { return !s.Includes(&member.Identity) })
}

// Includes reports whether a series of the scope is selected.
func (s Selection) Includes(id *series.Identity) bool {
	return (s.Check == "" || id.Check == s.Check) && (len(s.Slices) == 0 || slices.Equal(id.Slices, s.Slices))
}

func (s Selection) key() string { return groupKey(s.Key()+s.Check, s.Slices) }

// filedUnder returns the archive's day for a day's tally. It lies ahead by as
// long as tallies are kept, so that no retention, however short, removes one sooner.
func filedUnder(day series.Day) journal.Day { return journal.Day(day + engine.KeptDays) }

// keepDays files days that have left memory. History may bring a day again, and then the items add up.
func (a *archive) keepDays(seq uint64, aged []engine.AgedDays) {
	type place struct {
		key string
		day series.Day
	}
	sums := map[place]*series.Tally{}
	for _, one := range aged {
		keys := []string{Selection{Scope: one.Scope}.key(), Selection{Scope: one.Scope, Check: one.Check}.key()}
		if len(one.Slices) > 0 {
			keys = append(keys, Selection(one.Identity).key())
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
		add(a, daysTable, filedUnder(at.day), at.key+number(seq), sum)
	}
}

// Days returns a selection's tally for each day from first to last.
func (p *Project) Days(s Selection, first, last series.Day) (engine.Days, error) {
	var days engine.Days
	var seq uint64
	p.Read(func(e *engine.Engine) {
		days = engine.SumDays(s.Members(e), first, last)
		seq, _ = e.Position()
	})
	// What later entries have filed was still in memory just now.
	query := journal.Query{Table: daysTable, FirstDay: filedUnder(first), LastDay: filedUnder(last), Prefix: s.key(), Before: s.key() + number(seq+1)}
	for item, err := range p.Archive.Scan(query) {
		if err != nil {
			return days, err
		}
		tally, err := engine.Decode[series.Tally](item.Value)
		if err != nil {
			return days, err
		}
		days.Add(series.Day(item.Day)-engine.KeptDays, tally)
	}
	return days, nil
}
