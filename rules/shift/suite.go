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
	// Trials counts the records. It is less than N if some stand for several results.
	Trials int
}

// Gather sorts a run's outcomes by ID and merges those of the same case, as Batch.Cases requires.
func Gather(outcomes []Outcome) []Outcome {
	slices.SortStableFunc(outcomes, func(a, b Outcome) int { return cmp.Compare(a.ID, b.ID) })
	gathered := outcomes[:0]
	for _, o := range outcomes {
		if last := len(gathered) - 1; last >= 0 && gathered[last].ID == o.ID {
			gathered[last].N += o.N
			gathered[last].Sum += o.Sum
			gathered[last].Trials += o.Trials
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
	Cases caseHistories
	// Runs counts the runs, and First is the time of the first.
	Runs, First float64
	// Latest has the latest runs, newest first.
	Latest [recentRuns]pastRun
	// Level is the latest run's level. Churn is the share of runs that had few cases in common with those before.
	Level, Churn float64
	// Surpluses divided by Weights estimates how much whole runs differ; see wander.
	Surpluses, Weights float64
	// Missing counts the cases that the latest run left out, of the Regular ones that each run had before it.
	Missing, Regular int
	// Evidence is the evidence of broken cases divided by the threshold for an alarm.
	Evidence float64
	// Episode is set for as long as the stream has an alarm.
	Episode *episode
}

// pastRun is what it takes to date an alarm back to a run.
type pastRun struct {
	_     struct{} `cbor:",toarray"`
	Tally Tally
	// Base is the baseline before the run, with Down as the bad direction.
	Base Tally
}

const (
	runsKept = 32
	// settlingRuns is how many runs a new case needs before it counts in the mean, so that its effect is roughly known.
	settlingRuns = 5
	// regularRuns is how many runs in a row make a case a regular one.
	regularRuns = 3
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
// removing cases does not move the level. If the cases seldom repeat, all count, unadjusted.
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
	// A few old cases among many newer ones say too little, as after a first run of two cases.
	var t Tally
	enough := total(b).N / 4
	for _, cases := range slices.Backward(bySeen[1:]) {
		if t.N < enough {
			t.add(&cases)
		}
	}
	return t
}

// add records a run, and returns its tally.
func (s *Suite) add(b *Batch, set *Settings) Tally {
	s.Runs++
	if s.Runs == 1 {
		s.First = b.At
	}
	common, previous := 0, 0
	for h, o := range s.join(b) {
		if h != nil && o != nil {
			common++
		}
		if h != nil && h.Missed == 0 {
			previous++
		}
	}
	mostlyNew := 0.0
	if 2*common <= min(len(b.Cases), len(s.Cases)) {
		mostlyNew = 1
	}
	s.Churn += (mostlyNew - s.Churn) / min(s.Runs, 10)
	t := s.tally(b)
	// Cases that replace the suite may be harder, but that excuses no collapse: they may only have new names.
	all, replaced := total(b), 4*common < min(previous, len(b.Cases)) && previous <= 2*len(b.Cases)
	if now := all.Mean(); replaced && (set.Bad[Down] && isCollapse(s.Level, now) || set.Bad[Up] && isCollapse(1-s.Level, 1-now)) {
		t = all
	}
	if t.N > 0 {
		s.Level = t.level()
	} else if s.Episode != nil {
		s.Episode = clone(s.Episode)
		s.Episode.Absent = true
	}
	s.updateCases(b, set)
	return t
}

func isCollapse(from, to float64) bool { return from-to >= collapseSize && to < from/2 }

// updateCases adds a run to each case's history, and forgets cases that have been missing for long.
// During an alarm only new cases' effects change, so that the drop is not put down to hard cases.
func (s *Suite) updateCases(b *Batch, set *Settings) {
	cases := make([]caseHistory, 0, max(len(s.Cases), len(b.Cases)))
	maxMissed := uint8(runsKept)
	if s.Churn > 0.5 && s.Runs > settlingRuns || len(s.Cases) > maxCases {
		maxMissed = 1
	}
	s.Missing, s.Regular = 0, 0
	for known, o := range s.join(b) {
		var h caseHistory
		if known != nil {
			h = *known
		}
		if h.InARow >= regularRuns {
			s.Regular++
			if o == nil {
				s.Missing++
			}
		}
		h.Judged = o != nil && o.N > 0
		if o == nil {
			h.Missed, h.InARow = min(h.Missed+1, runsKept+1), 0
		} else {
			h.ID, h.Missed, h.InARow = o.ID, 0, min(h.InARow+1, regularRuns)
		}
		if h.Judged {
			h.add(o, set, s.Episode != nil)
			isNew := h.Seen < settlingRuns && float64(h.Seen)+1 < s.Runs
			if s.Episode == nil || isNew {
				h.learn(o.Sum/o.N, s.Level)
			}
		}
		// A case that broke must run again before the alarm can end, and a pinned one stays known.
		if h.Missed <= maxMissed || h.shortfall() > 0 && s.Churn <= 0.5 || h.Pin != 0 {
			cases = append(cases, h)
		}
	}
	s.Cases = cases
}

// editCases calls edit with each case, in a copy of the list.
func (s *Suite) editCases(edit func(*caseHistory)) {
	s.Cases = slices.Clone(s.Cases)
	for i := range s.Cases {
		edit(&s.Cases[i])
	}
}

// Broke reports whether a case that used to pass is one of those behind the alarm.
func (s *Stream) Broke(id uint64) bool {
	if s.Suite == nil {
		return false
	}
	i, found := slices.BinarySearchFunc(s.Suite.Cases, id, func(h caseHistory, id uint64) int { return cmp.Compare(h.ID, id) })
	return found && s.Suite.Cases[i].broke()
}

// BrokenCases counts the steady cases that have broken, where that is more than chance.
func (s *Stream) BrokenCases() (count int) {
	if s.Suite == nil || s.Suite.Episode == nil || !s.Suite.Episode.ByCases {
		return 0
	}
	for i := range s.Suite.Cases {
		if s.Suite.Cases[i].broke() {
			count++
		}
	}
	return count
}

// MoreBrokeAt returns when further cases last broke during the alarm, or 0.
func (s *Stream) MoreBrokeAt() float64 {
	if s.Suite == nil || s.Suite.Episode == nil {
		return 0
	}
	return s.Suite.Episode.BrokeAt
}

// AwaitsCases reports whether the alarm cannot end, because the latest run lacked the cases that broke.
func (s *Stream) AwaitsCases() bool {
	return s.Suite != nil && s.Suite.Episode != nil && s.Suite.Episode.Absent
}
