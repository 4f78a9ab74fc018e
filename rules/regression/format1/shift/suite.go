package shift

import (
	"cmp"
	"iter"
	"slices"
)

// Outcome is one case's results in a run. N is zero if the case ran but could not be judged.
type Outcome struct {
	ID     uint64
	N, Sum float64
}

// Gather sorts a run's outcomes by ID and merges those of the same case, as Batch.Cases requires.
func Gather(outcomes []Outcome) []Outcome {
	slices.SortStableFunc(outcomes, func(a, b Outcome) int { return cmp.Compare(a.ID, b.ID) })
	gathered := outcomes[:0]
	for _, o := range outcomes {
		if last := len(gathered) - 1; last >= 0 && gathered[last].ID == o.ID {
			gathered[last].N += o.N
			gathered[last].Sum += o.Sum
		} else {
			gathered = append(gathered, o)
		}
	}
	return gathered
}

// Suite is the history of each case of a stream of runs.
type Suite struct {
	_ struct{} `cbor:",toarray"`
	// Cases are sorted by ID. Each change makes a new slice, so copies of a Suite can share one.
	Cases []caseHistory
	// Runs counts the runs, and First is the time of the first. Times has those of the latest runs, newest first.
	Runs, First float64
	Times       [len(streakShares)]float64
	// Level is the latest run's level. Churn is the share of runs whose cases were mostly new.
	Level, Churn float64
	// Evidence is the evidence of broken cases divided by the threshold for an alarm.
	Evidence float64
	Breakage *Breakage
}

type caseHistory struct {
	_  struct{} `cbor:",toarray"`
	ID uint64
	// Effect is how far the case usually lies from its run's level, estimated from Seen runs.
	Effect float32
	// Failures has a bit for each of the latest Judged runs. The lowest bit is the newest.
	Failures     uint32
	Seen, Judged uint8
	Missed       uint8 // how many runs in a row have left the case out
	// Broken says that the case has failed in every run since it broke. Failures leaves those runs out.
	Broken bool
}

const (
	runsKept = 32
	// settlingRuns is how many runs a new case needs before it counts, so that its effect is roughly known.
	settlingRuns = 5
	// maxCases limits the memory of a suite whose cases never repeat.
	maxCases = 100_000
)

// join yields each case's history and its outcome in the run, ordered by ID. Either may be nil.
func (s *Suite) join(b *Batch) iter.Seq2[*caseHistory, *Outcome] {
	return func(yield func(*caseHistory, *Outcome) bool) {
		known, run := s.Cases, b.Cases
		for len(known) > 0 || len(run) > 0 {
			var h *caseHistory
			var o *Outcome
			if len(known) > 0 && (len(run) == 0 || known[0].ID <= run[0].ID) {
				h, known = &known[0], known[1:]
			}
			if len(run) > 0 && (h == nil || h.ID == run[0].ID) {
				o, run = &run[0], run[1:]
			}
			if !yield(h, o) {
				return
			}
		}
	}
}

func total(b *Batch) Tally {
	t := Tally{Since: b.At}
	for _, o := range b.Cases {
		t.N += o.N
		t.Sum += o.Sum
	}
	return t
}

// tally sums the cases that have the longest history, adjusted for how hard each is. So adding or
// removing cases does not move the level. If most runs have new cases, all cases count, unadjusted.
func (s *Suite) tally(b *Batch) Tally {
	if s.Churn > 0.5 {
		return total(b)
	}
	var bySeen [settlingRuns + 1]Tally
	for h, o := range s.join(b) {
		if h != nil && o != nil {
			outcome := Tally{N: o.N, Sum: o.Sum, Excused: o.N * float64(h.Effect), Since: b.At}
			bySeen[min(h.Seen, settlingRuns)].add(&outcome)
		}
	}
	for _, t := range slices.Backward(bySeen[1:]) {
		if t.N > 0 {
			return t
		}
	}
	return Tally{}
}

// add records a run, and returns its tally.
func (s *Suite) add(b *Batch, set *Settings, alarmed bool) Tally {
	s.Runs++
	if s.Runs == 1 {
		s.First = b.At
	}
	copy(s.Times[1:], s.Times[:])
	s.Times[0] = b.At
	newCases := 0
	for h := range s.join(b) {
		if h == nil {
			newCases++
		}
	}
	mostlyNew := 0.0
	if 2*newCases > len(b.Cases) {
		mostlyNew = 1
	}
	s.Churn += (mostlyNew - s.Churn) / min(s.Runs, 10)
	t := s.tally(b)
	if t.N > 0 {
		s.Level = t.level()
	}
	s.updateCases(b, alarmed)
	if set.Verdicts {
		s.judge(b, set)
	}
	return t
}

// updateCases updates each case's effect, and forgets cases that have been missing for long.
// During an alarm only new cases are updated, so that the drop is not put down to hard cases.
func (s *Suite) updateCases(b *Batch, alarmed bool) {
	cases := make([]caseHistory, 0, max(len(s.Cases), len(b.Cases)))
	maxMissed := uint8(runsKept)
	if s.Churn > 0.5 && s.Runs > settlingRuns || len(s.Cases) > maxCases {
		maxMissed = 1
	}
	for known, o := range s.join(b) {
		var h caseHistory
		if known != nil {
			h = *known
		}
		h.Missed++
		if o != nil {
			h.ID, h.Missed = o.ID, 0
		}
		isNew := h.Seen < settlingRuns && float64(h.Seen)+1 < s.Runs
		if o != nil && o.N > 0 && (!alarmed || isNew) {
			h.Seen = min(h.Seen+1, runsKept)
			h.Effect += (float32(o.Sum/o.N-s.Level) - h.Effect) / float32(h.Seen)
		}
		if h.Missed <= maxMissed {
			cases = append(cases, h)
		}
	}
	s.Cases = cases
}
