package series

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/result"
)

// CaseReading is one case's samples of a measure in a run. The case's name is hashed.
type CaseReading struct {
	_            struct{} `cbor:",toarray"`
	Case         uint64
	Sum, Samples float64
}

// Mean is the mean of the samples, of which there must be some.
func (r CaseReading) Mean() float64 { return r.Sum / r.Samples }

// CaseReadings is a run's readings, sorted by case.
type CaseReadings []CaseReading

// CaseReadings returns a reading for each case that was not skipped. It is nil unless every result has a case.
func (ps Parts) CaseReadings(m Measure) CaseReadings {
	if ps.Overflowed() {
		return nil
	}
	all := make(CaseReadings, 0, ps.CountRows())
	var counts Counts
	for _, p := range ps {
		for i := range p.Rows {
			row := &p.Rows[i]
			if row.Facts.Outcome == result.Skip || row.Facts.Pair != Unpaired {
				continue
			}
			if row.Case == "" {
				return nil
			}
			counts.set(&row.Facts)
			reading := m.Read(&counts)
			all = append(all, CaseReading{Case: xxh3.HashString(row.Case), Sum: reading.Sum, Samples: reading.Samples})
		}
	}
	if len(all) == 0 {
		return nil
	}
	slices.SortFunc(all, func(a, b CaseReading) int { return cmp.Compare(a.Case, b.Case) })
	merged := all[:0]
	for _, r := range all {
		if last := len(merged) - 1; last >= 0 && merged[last].Case == r.Case {
			merged[last].Sum += r.Sum
			merged[last].Samples += r.Samples
		} else {
			merged = append(merged, r)
		}
	}
	return slices.Clone(merged) // which frees the room of the rows
}

// Find returns a case's reading, and whether it has a sample.
func (rs CaseReadings) Find(id uint64) (CaseReading, bool) {
	i, found := slices.BinarySearchFunc(rs, id, func(r CaseReading, id uint64) int { return cmp.Compare(r.Case, id) })
	if !found {
		return CaseReading{}, false
	}
	return rs[i], rs[i].Samples > 0
}
