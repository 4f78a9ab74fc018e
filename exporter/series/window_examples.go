package series

import "slices"

// offer keeps the observation if it is among the worst of its bucket.
func (w *Window) offer(shape *WindowShape, o *Observation, badness float64) {
	start := o.Time.Truncate(shape.Grain)
	end := len(w.Examples)
	for end > 0 && w.Examples[end-1].Time >= start.Add(shape.Grain) {
		end--
	}
	leastBad, first := end-1, end
	for ; first > 0 && w.Examples[first-1].Time >= start; first-- {
		if w.Examples[first-1].Badness <= w.Examples[leastBad].Badness {
			leastBad = first - 1
		}
	}
	switch {
	case end-first < WorstCases:
		w.Examples = slices.Insert(w.Examples, end, o.PackExample(badness))
	case badness > w.Examples[leastBad].Badness:
		w.Examples[leastBad] = o.PackExample(badness)
	}
	if len(w.Examples) > 2*(w.Pruned+WorstCases) {
		w.prune(shape)
	}
}

// prune drops the examples that have left the window. It also drops those that can never
// be shown, because enough later ones are at least as bad.
func (w *Window) prune(shape *WindowShape) {
	later := make(Worst, 0, WorstCases)
	kept := len(w.Examples)
	for i, e := range slices.Backward(w.Examples) {
		if e.Time < w.End.Add(-shape.Over) {
			break
		}
		if e.Time < w.End {
			if !later.Admits(e.Badness) {
				continue
			}
			later.Offer(Example{Badness: e.Badness})
		}
		kept--
		w.Examples[kept] = w.Examples[i]
	}
	w.Examples = slices.Delete(w.Examples, 0, kept)
	w.Pruned = len(w.Examples)
}

// Worst returns the worst results in the window. Ties go to the later one.
func (w *Window) Worst(shape *WindowShape) Worst {
	var worst Worst
	for _, e := range slices.Backward(w.Examples) {
		if e.Time < w.End && e.Time >= w.End.Add(-shape.Over) && worst.Admits(e.Badness) {
			worst.Offer(e.Example())
		}
	}
	return worst
}
