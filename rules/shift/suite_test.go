package shift

import (
	"slices"
	"testing"
)

// A suite is given as each case's pass rate, by ID. These two stand for cases that have none.
const (
	leftOut  = -1
	unjudged = -2
)

// mixedSuite has 170 steady cases, then 20 flaky ones, then 10 that always fail.
func mixedSuite() []float64 {
	return slices.Concat(slices.Repeat([]float64{0.998}, 170), slices.Repeat([]float64{0.6}, 20), make([]float64, 10))
}

// withFirst returns a copy of the suite in which the first cases have another rate.
func withFirst(suite []float64, cases int, rate float64) []float64 {
	return slices.Concat(slices.Repeat([]float64{rate}, cases), suite[cases:])
}

func withBroken(suite []float64, cases int) []float64 { return withFirst(suite, cases, 0) }

func (s *simulation) runBatch(suite []float64) *Batch {
	b := &Batch{At: s.now(), Day: int32(s.hour / 24)}
	for id, rate := range suite {
		outcome := Outcome{ID: uint64(id)}
		if rate != unjudged {
			outcome.N = 1
		}
		if s.random.Float64() < rate {
			outcome.Sum = 1
		}
		if rate != leftOut {
			b.Cases = append(b.Cases, outcome)
		}
	}
	return b
}

// playRuns adds a run a day, and returns how many alarms they raised.
func (s *simulation) playRuns(days int, suite []float64) (alarms int) {
	for range days {
		before := s.Alarmed()
		s.Add(s.runBatch(suite), &s.Settings)
		s.hour += 24
		if s.Alarmed() && !before {
			alarms++
		}
	}
	return alarms
}

// withBreakage returns a suite whose first six cases broke in the latest run, on day 40.
func withBreakage(t *testing.T, seed int) *simulation {
	t.Helper()
	s := newSimulation(seed)
	s.playRuns(40, mixedSuite())
	s.wantAlarm(t, false, "after a healthy history")
	s.playRuns(1, withBroken(mixedSuite(), 6))
	if s.Breakage() == nil {
		t.Fatalf("six broken cases gave only evidence %v", s.Evidence())
	}
	return s
}

func TestAHealthySuiteStaysWithinTheBudget(t *testing.T) {
	const years = 10
	alarms := 0
	for seed := range years {
		alarms += newSimulation(seed).playRuns(year, mixedSuite())
	}
	if alarms > years {
		t.Errorf("%d false alarms in %d years, with a budget of one a year", alarms, years)
	}
}

func TestBrokenCasesAreFoundInOneRunAndNamed(t *testing.T) {
	for seed := range 10 {
		s := withBreakage(t, seed)
		if got := s.Breakage(); got.Since != 40 || got.Raised != 40 || got.Cases < 5 || got.Cases > 8 {
			t.Errorf("got %+v", got)
		}
		named := 0
		for id := range uint64(6) {
			if s.Broke(id) {
				named++
			}
		}
		if named < 5 { // a case that happened to fail three times before is not steady
			t.Errorf("%d of the six cases are named", named)
		}
		for id := uint64(170); id < 210; id++ {
			if s.Broke(id) {
				t.Errorf("case %d is named, but it is flaky, never passed or does not exist", id)
			}
		}
	}
}

func TestHowABreakageEnds(t *testing.T) {
	for name, c := range map[string]struct {
		rate  float64
		runs  int
		lasts bool
	}{
		"still failing":       {0, 60, true},
		"could not be judged": {unjudged, 10, true},
		"left out twice":      {leftOut, 2, true},
		"removed":             {leftOut, 3, false},
		"fixed":               {1, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := withBreakage(t, 1)
			if alarms := s.playRuns(c.runs, withFirst(mixedSuite(), 6, c.rate)); alarms > 0 {
				t.Errorf("%d more alarms", alarms)
			}
			if lasts := s.Breakage() != nil; lasts != c.lasts {
				t.Errorf("the breakage is %+v", s.Breakage())
			}
		})
	}
}

func TestAcceptedBrokenCasesRaiseNoFurtherAlarm(t *testing.T) {
	s := withBreakage(t, 1)
	s.playRuns(3, withBroken(mixedSuite(), 6))
	s.Accept(s.now(), false)
	if alarms := s.playRuns(30, withBroken(mixedSuite(), 6)); alarms > 0 || s.Alarmed() {
		t.Fatalf("the accepted cases raised %d alarms; alarmed = %t", alarms, s.Alarmed())
	}
	s.playRuns(1, withBroken(mixedSuite(), 14))
	if s.Breakage() == nil || s.Broke(0) || !s.Broke(10) {
		t.Errorf("eight more broken cases gave %+v", s.Breakage())
	}
}

func TestAddingOrRemovingCasesRaisesNoAlarm(t *testing.T) {
	for name, suite := range map[string][]float64{
		"hard cases added":   append(mixedSuite(), make([]float64, 80)...),
		"easy cases removed": withFirst(mixedSuite(), 120, leftOut),
	} {
		s := newSimulation(1)
		s.playRuns(40, mixedSuite())
		if alarms := s.playRuns(30, suite); alarms > 0 {
			t.Errorf("%s: %d alarms", name, alarms)
		}
	}
}

func TestOneGoodRunEndsAFallOfTheMean(t *testing.T) {
	s := newSimulation(1)
	good, bad := slices.Repeat([]float64{0.8}, 400), slices.Repeat([]float64{0.55}, 400)
	s.playRuns(40, good)
	s.playRuns(3, bad)
	s.wantAlarm(t, true, "after three bad runs")
	wantNear(t, "the onset", s.Move().Since, 40, 0)
	s.playRuns(1, slices.Repeat([]float64{0.85}, 400))
	s.wantAlarm(t, false, "after a good run")
}

func TestAPinnedRunStaysTheBaseline(t *testing.T) {
	s := newSimulation(1)
	s.Verdicts = false
	perfect := slices.Repeat([]float64{1}, 200)
	s.Pin(s.runBatch(withBroken(perfect, 40)), &s.Settings)
	s.playRuns(90, perfect)
	if got := s.Lately(); !got.Armed || !got.Pinned || got.BaseN != 200 {
		t.Fatalf("90 runs after the pin: %+v", got)
	}
	if alarms := s.playRuns(5, withBroken(perfect, 30)); alarms > 0 {
		t.Errorf("runs that are better than the pinned one raised %d alarms", alarms)
	}
	s.playRuns(3, withBroken(perfect, 100))
	s.wantAlarm(t, true, "after runs that are worse than the pinned one")
	wantNear(t, "the baseline", s.Move().Usual, 0.8, 0.001)

	s.Pin(s.runBatch(withBroken(perfect, 100)), &s.Settings)
	s.playRuns(5, withBroken(perfect, 100))
	s.wantAlarm(t, false, "after pinning one of those")
}

func TestGatherSortsAndMergesOutcomes(t *testing.T) {
	got := Gather([]Outcome{{7, 1, 1}, {2, 1, 0}, {7, 2, 0.5}, {3, 0, 0}})
	if want := []Outcome{{2, 1, 0}, {3, 0, 0}, {7, 3, 1.5}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
