package shift

import "slices"

// Seed gives a new stream a baseline of results that it has not seen, which came until now.
func (s *Stream) Seed(past Tally, now float64) {
	s.All = past
	// The first batch brings the sides that are watched.
	s.Sides[Down] = &Side{Base: past, BaseDays: now - past.Since, Armed: past.N >= MinBaseline}
	if past.Sum != 0 {
		return
	}
	// Results that were all 0 are known not to vary.
	s.Noise.Batches = min(past.N, MinBaseline)
	for day := max(past.Since, now-daysKept); day+1 <= now; day++ {
		s.Noise.Days.add(int32(day), &Tally{N: past.N / (now - past.Since)})
	}
}

// clearlyBetter is the evidence, in nats, that a release did better than the baseline. It is high, since days wander.
const clearlyBetter = 30

// Successor returns a stream for a new release, which is held against this one's baseline from its first
// result. If the release before it did clearly better than that baseline, it is held against that release.
func (s *Stream) Successor(previous *Stream) Stream {
	next := Stream{Noise: s.Noise}
	next.Noise.Days.Levels = slices.Clone(s.Noise.Days.Levels)
	next.Noise.Previous, next.Noise.Live, next.Noise.Old = Tally{}, openDay{}, nil
	for d, side := range s.Sides {
		if side == nil {
			continue
		}
		heir := &Side{Base: side.Base, BaseDays: side.BaseDays, Armed: side.Armed, Frozen: side.Frozen}
		if previous != nil && s.Sides[1-d] == nil && !previous.Alarmed() {
			if own := previous.All.oriented(Direction(d)); own.N >= 10*MinBaseline && own.logLikelihoodRatio(&heir.Base, 1) >= clearlyBetter {
				heir.Base = own
			}
		}
		next.Sides[d] = heir
	}
	return next
}

// Reopen raises an alarm that is known from elsewhere, such as an incident that is older than the stored results.
func (s *Stream) Reopen(r *Reading, byCases bool) {
	tally := func(n, mean float64) Tally {
		return Tally{N: max(1, n), Sum: mul(max(1, n), mean), Since: r.Since}.oriented(r.Direction)
	}
	side := &Side{Base: tally(r.BaseN, r.Usual), BaseDays: 1, Armed: true, Frozen: true, Pinned: r.Pinned}
	side.startAlarm(tally(r.N, r.Mean), &step{Noise: &s.Noise, now: r.Raised})
	s.Sides = [2]*Side{}
	s.Sides[r.Direction] = side
	if s.Suite != nil && s.Suite.runsSince(r.Since) > 0 {
		// The cases' history says how they were before only if it goes back past the onset.
		runs := s.Suite.runsSince(r.Since)
		s.Suite.openEpisode(window{runs: runs}, byCases && runs < recentRuns && float64(runs) < s.Suite.Runs)
	}
}
