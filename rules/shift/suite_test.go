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
			outcome.N, outcome.Trials = 1, 1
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
	if s.BrokenCases() == 0 {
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
		if got, cases := s.Move(), s.BrokenCases(); got.Since != 40 || got.Raised != 40 || cases < 5 || cases > 8 {
			t.Errorf("got %+v, with %d cases", got, cases)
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
		"left out":            {leftOut, 60, true},
		"fixed":               {1, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := withBreakage(t, 1)
			if alarms := s.playRuns(c.runs, withFirst(mixedSuite(), 6, c.rate)); alarms > 0 {
				t.Errorf("%d more alarms", alarms)
			}
			s.wantAlarm(t, c.lasts, "afterwards")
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
	if !s.Alarmed() || s.Broke(0) || !s.Broke(10) {
		t.Errorf("eight more broken cases gave %+v", s.Move())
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
	s.Pinned = true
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
	got := Gather([]Outcome{{7, 1, 1, 1}, {2, 1, 0, 1}, {7, 2, 0.5, 1}, {3, 0, 0, 0}})
	if want := []Outcome{{2, 1, 0, 1}, {3, 0, 0, 0}, {7, 3, 1.5, 2}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func perfectSuite(cases int) []float64 { return slices.Repeat([]float64{1}, cases) }

func TestASecondBreakDuringAnAlarmIsToldOnce(t *testing.T) {
	s := newSimulation(1)
	s.playRuns(20, perfectSuite(40))
	s.playRuns(3, withBroken(perfectSuite(40), 20))
	s.playRuns(22, withBroken(perfectSuite(40), 1))
	wantNear(t, "the time of a second break, before it", s.MoreBrokeAt(), 0, 0)
	s.playRuns(5, append(withBroken(perfectSuite(34), 1), make([]float64, 6)...))
	wantNear(t, "the time of the second break", s.MoreBrokeAt(), 45, 0)
}

func TestAFallAfterAPartialFixIsANewOne(t *testing.T) {
	s := newSimulation(1)
	s.playRuns(20, perfectSuite(40))
	s.playRuns(10, withBroken(perfectSuite(40), 20))
	s.playRuns(2, withBroken(perfectSuite(40), 1))
	wantNear(t, "the time of the fall", s.Move().FellAt, 20, 0)
	s.playRuns(2, withBroken(perfectSuite(40), 20))
	wantNear(t, "the time of the second fall", s.Move().FellAt, 32, 0)
}

func TestASteadyFallOfAllCasesIsNoSecondBreak(t *testing.T) {
	for seed := range 10 {
		s := newSimulation(seed)
		s.playRuns(30, withFirst(perfectSuite(200), 200, 0.99))
		s.playRuns(30, withFirst(perfectSuite(200), 200, 0.8))
		s.wantAlarm(t, true, "after the fall")
		wantNear(t, "the time of a second break", s.MoreBrokeAt(), 0, 0)
	}
}

func TestRenamedCasesExcuseAllButACollapse(t *testing.T) {
	for rate, want := range map[float64]int{0.8: 0, 0.2: 1} {
		s := newSimulation(1)
		s.playRuns(30, withFirst(perfectSuite(60), 60, 0.95))
		renamed := func(rate float64) []float64 { return withFirst(withFirst(perfectSuite(120), 120, rate), 60, leftOut) }
		if alarms := s.playRuns(10, renamed(rate)); alarms != want || s.Alarmed() != (want > 0) {
			t.Errorf("a rate of %v gave %d alarms; alarmed = %t", rate, alarms, s.Alarmed())
		}
		s.playRuns(3, renamed(0.95))
		s.wantAlarm(t, false, "back at the old level")
	}
}

func TestBadFirstRunsAreForgotten(t *testing.T) {
	for _, bad := range []int{1, 3} {
		s := newSimulation(1)
		s.Gains = true
		s.playRuns(bad, make([]float64, 40))
		s.playRuns(15, perfectSuite(40))
		s.playRuns(1, withBroken(perfectSuite(40), 10))
		s.wantAlarm(t, true, "after ten cases broke")
		wantNear(t, "the baseline", s.Move().Usual, 1, 0)
	}
}

func TestOnlyALastingImprovementBecomesTheBaseline(t *testing.T) {
	for _, c := range []struct{ usual, better, alarms int }{{14, 7, 0}, {40, 7, 0}, {14, 16, 1}, {40, 30, 1}} {
		s := newSimulation(1)
		s.Gains = true
		s.play(c.usual, 0.8)
		s.play(c.better, 0.95)
		if alarms := s.play(40, 0.8); alarms != c.alarms {
			t.Errorf("%+v: going back to the usual level gave %d alarms", c, alarms)
		}
	}
	s := newSimulation(1)
	s.Gains = true
	s.play(10, 0.7)
	s.play(20, 0.95)
	wantNear(t, "the baseline", s.Baseline(), 0.95, 0.01)
}

func TestASuiteOfOneCase(t *testing.T) {
	for _, several := range []bool{false, true} {
		s := newSimulation(1)
		s.SeveralCases = several
		s.playRuns(30, perfectSuite(1))
		s.playRuns(6, []float64{0})
		s.wantAlarm(t, !several, "after six failures")
		s.playRuns(2, perfectSuite(1))
		s.wantAlarm(t, false, "after two passes")
	}
}
