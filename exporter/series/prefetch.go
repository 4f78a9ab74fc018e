package series

// Prefetch brings the memory that Add will use into the cache. The result means nothing.
func (s *Series) Prefetch() (sum uint64) {
	sum = uint64(s.Touched) + uint64(s.Last) + uint64(len(s.Judges))
	if n := len(s.Versions); n > 0 {
		sum += uint64(s.Versions[n-1].Last)
	}
	if n := len(s.Days); n > 0 {
		day := &s.Days[n-1]
		sum += uint64(day.Day) + uint64(day.Tally.Counts.Latencies) + uint64(day.Tally.Latency.CrowdFrom)
	}
	for _, counts := range [...][]float64{s.Scores.Counts, s.Latencies.Counts} {
		if n := len(counts); n > 0 {
			sum += uint64(counts[0] + counts[n-1])
		}
	}
	return sum
}

// PrefetchLatency does the same for the latest day's latencies, which are one pointer further away.
func (s *Series) PrefetchLatency(seconds float64) uint64 {
	if len(s.Days) == 0 {
		return 0
	}
	return uint64(s.Days[len(s.Days)-1].Tally.Latency.prefetch(seconds))
}
