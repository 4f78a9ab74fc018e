package series

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

// Merge adds the data that rules use from another series: its days, judges, versions and
// traits. It does not add the counters, since Prometheus would see the jump as new
// results.
func (s *Series) Merge(other *Series) {
	if other.First != 0 {
		s.First = min(cmp.Or(s.First, other.First), other.First)
	}
	s.Last = max(s.Last, other.Last)
	s.Judged = s.Judged || other.Judged
	s.Yes, s.YesFails = cmp.Or(s.Yes, other.Yes), s.YesFails || other.YesFails
	s.Sampled |= other.Sampled
	s.Touched, s.Arrived = max(s.Touched, other.Touched), max(s.Arrived, other.Arrived)
	if other.LastScoreTime > s.LastScoreTime {
		s.LastScore, s.LastScoreTime = other.LastScore, other.LastScoreTime
	}
	s.Judges.merge(other.Judges)
	s.Versions.merge(other.Versions)
	s.Traits.merge(&other.Traits)
	for i := range other.Days {
		from := &other.Days[i]
		into := s.dayTally(from.Day, from.Judge)
		into.Live = into.Live || from.Live
		into.Tally.Merge(&from.Tally)
	}
	if len(s.Notable) == 0 {
		s.Notable = other.Notable
	}
}

func (s *Spans) merge(other Spans) {
	for _, span := range other {
		if i := slices.IndexFunc(*s, func(own Span) bool { return own.Name == span.Name }); i >= 0 {
			own := &(*s)[i]
			own.First = min(own.First, span.First)
			own.Last = max(own.Last, span.Last)
		} else {
			*s = append(*s, span)
		}
	}
	slices.SortStableFunc(*s, byLast)
	*s = (*s)[max(0, len(*s)-maxSpans):]
}

func (t *Traits) merge(other *Traits) {
	t.Scores += other.Scores
	for i, count := range other.Within {
		t.Within[i] += count
	}
	t.Passes += other.Passes
	t.PassSum += other.PassSum
	t.Fails += other.Fails
	t.FailedSum += other.FailedSum
}

// ResetCounters sets the totals to zero. The series keeps the metrics that it has.
func (s *Series) ResetCounters() {
	s.Outcomes = [result.Outcomes]float64{}
	for _, h := range []*Histogram{&s.Scores, &s.Latencies} {
		clear(h.Counts)
		h.Sum = 0
	}
	s.Cost.Value, s.ReportedCost.Value, s.Tokens.Value = 0, 0, 0
}
