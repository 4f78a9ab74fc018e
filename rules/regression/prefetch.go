package regression

// With many series, most of the time goes into waiting for memory. These functions read
// ahead what a lone result will need, so that the processor waits for it all at once.

// Prefetch implements rules.Prefetcher.
func (d *detector) Prefetch(depth int) (sum uint64) {
	switch trackers := d.State.Trackers; {
	case depth == 0 || len(trackers) == 0:
		return uint64(len(trackers)) + uint64(indicator(d.byCheck))
	case depth == 1:
		return uint64(indicator(trackers[0] == nil))
	default:
		for _, t := range trackers {
			sum += uint64(t.Batch.Until) + uint64(t.Scale.Form) + uint64(len(t.Labels)+len(t.alarms)+t.Whole.Kept) + uint64(t.Mix.First+t.Mix.Day)
		}
		return sum
	}
}

// prefetchLabels reads each label, and then its lists.
func (t *tracker) prefetchLabels() (sum uint64) {
	for _, l := range t.Labels {
		sum += l.NameHash + uint64(l.Last) + uint64(l.Mix.Rest.Noted)
	}
	for _, l := range t.Labels {
		if len(l.hashes) > 0 {
			sum += uint64(l.hashes[0]+l.hashes[len(l.hashes)-1]) + uint64(indicator(l.Values[0] == nil))
		}
	}
	return sum
}

func prefetchValues(places []place) (sum uint64) {
	for i := range places {
		if v := places[i].value; v != nil {
			sum += v.Hash + uint64(v.Stratum.Noted) + uint64(len(v.Name))
		}
	}
	for i := range places {
		if v := places[i].value; v != nil && v.Stream != nil {
			sum += uint64(v.Stream.Kept)
		}
	}
	return sum
}
