package shift

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// simulation feeds seeded results to a stream.
type simulation struct {
	Stream
	Settings
	random *rand.Rand
	hour   int
}

func newSimulation(seed int) *simulation {
	return &simulation{
		Settings: Settings{MinChange: 0.05, Budget: 1, Bad: [2]bool{Down: true}, Cases: Verdicts},
		random:   rand.New(rand.NewPCG(uint64(seed), 0)),
	}
}

// withHistory returns a stream that has passed at the rate for 35 days, which freezes its baseline.
func withHistory(t *testing.T, seed int, rate float64) *simulation {
	t.Helper()
	s := newSimulation(seed)
	s.play(35, rate)
	s.wantAlarm(t, false, "after a healthy history")
	return s
}

func (s *simulation) now() float64 { return float64(s.hour) / 24 }

const resultsPerHour = 40

func (s *simulation) liveBatch(hour int, rate float64) *Batch {
	b := &Batch{At: float64(hour) / 24, Day: int32(hour / 24), N: resultsPerHour}
	for range resultsPerHour {
		if s.random.Float64() < rate {
			b.Sum++
		}
	}
	return b
}

// addHour reports whether the hour's results raised an alarm.
func (s *simulation) addHour(rate float64) bool {
	before := s.Alarmed()
	s.Add(s.liveBatch(s.hour, rate), &s.Settings)
	s.hour++
	return s.Alarmed() && !before
}

// play adds days of live results, and returns how many alarms they raised.
func (s *simulation) play(days int, rate float64) (alarms int) {
	for range 24 * days {
		if s.addHour(rate) {
			alarms++
		}
	}
	return alarms
}

func (s *simulation) wantAlarm(t *testing.T, want bool, when string) {
	t.Helper()
	if s.Alarmed() != want {
		t.Fatalf("%s: alarmed is %t, with evidence %v and %+v", when, !want, s.Evidence(), s.Move())
	}
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

func TestFalseAlarmsStayWithinTheBudget(t *testing.T) {
	const years = 20
	for name, c := range map[string]struct {
		bad [2]bool
		// rate gives a day's true pass rate.
		rate func(day int, random *rand.Rand) float64
	}{
		"steady":          {[2]bool{Down: true}, func(int, *rand.Rand) float64 { return 0.9 }},
		"nearly perfect":  {[2]bool{Down: true}, func(int, *rand.Rand) float64 { return 0.995 }},
		"both directions": {[2]bool{true, true}, func(int, *rand.Rand) float64 { return 0.5 }},
		"days that differ": {[2]bool{Down: true}, func(_ int, random *rand.Rand) float64 {
			return 0.8 + 0.03*random.NormFloat64()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			alarms := 0
			for seed := range years {
				s := newSimulation(seed)
				s.Bad = c.bad
				for day := range year {
					alarms += s.play(1, c.rate(day, s.random))
				}
			}
			if alarms > years {
				t.Errorf("%d false alarms in %d years, with a budget of one a year", alarms, years)
			}
		})
	}
}

func TestAFallIsFoundAndItsOnsetPlaced(t *testing.T) {
	for _, c := range []struct{ rate, withinDays float64 }{{0.8, 1.5}, {0.6, 0.25}} {
		var hoursOff []float64
		for seed := range 20 {
			s := withHistory(t, seed, 0.9)
			onset := s.now()
			s.play(2, c.rate)
			s.wantAlarm(t, true, "after the fall")
			move := s.Move()
			if move.Direction != Down || move.Raised < onset || move.Raised > onset+c.withinDays || move.Earliest > move.Since {
				t.Errorf("a fall to %v on day %v gave %+v", c.rate, onset, move)
			}
			hoursOff = append(hoursOff, math.Round(24*math.Abs(move.Since-onset)))
			wantNear(t, "the mean since then", move.Mean, c.rate, 0.04)
			wantNear(t, "the baseline", move.Usual, 0.9, 0.01)
			wantNear(t, "the evidence", s.Evidence(), 1, 0)
		}
		slices.Sort(hoursOff)
		if median, worst := hoursOff[len(hoursOff)/2], slices.Max(hoursOff); median > 1 || worst > 8 {
			t.Errorf("the onsets of a fall to %v are off by %v hours", c.rate, hoursOff)
		}
	}
}

func TestOnlyBadDirectionsRaiseAnAlarm(t *testing.T) {
	for _, bad := range [][2]bool{{Down: true}, {Up: true}, {true, true}} {
		for direction, rate := range [2]float64{Down: 0.4, Up: 0.8} {
			s := newSimulation(1)
			s.Bad = bad
			s.play(35, 0.6)
			s.play(2, rate)
			if s.Alarmed() != bad[direction] {
				t.Fatalf("with %v bad, a move to %v gave alarmed = %t", bad, rate, s.Alarmed())
			}
			if move := s.Move(); s.Alarmed() {
				wantNear(t, "the direction", float64(move.Direction), float64(direction), 0)
				wantNear(t, "the mean", move.Mean, rate, 0.04)
				wantNear(t, "the baseline", move.Usual, 0.6, 0.02)
				if alarms := s.play(7, 0.6); alarms > 0 || s.Alarmed() {
					t.Errorf("with %v bad, the way back from %v raised %d alarms; alarmed = %t", bad, rate, alarms, s.Alarmed())
				}
			}
		}
	}
}

func TestAMoveOfLessThanHalfOfMinChangeRaisesNoAlarm(t *testing.T) {
	s := newSimulation(1)
	for hour := range 24 * 100 {
		rate := 0.9
		if hour >= 24*35 {
			rate -= 0.4 * s.MinChange
		}
		s.Add(&Batch{At: float64(hour) / 24, Day: int32(hour / 24), N: 1e6, Sum: 1e6 * rate}, &s.Settings)
		s.wantAlarm(t, false, "after a small move")
	}
}

func TestTheBaselineDoesNotFollowASlowDecline(t *testing.T) {
	s := withHistory(t, 1, 0.9)
	for day := range 200 {
		s.play(1, 0.9-0.0005*float64(day))
	}
	s.wantAlarm(t, true, "after losing 10 points in 200 days")
	wantNear(t, "the baseline", s.Move().Usual, 0.9, 0.01)
}

func TestTheBaselineFollowsAnImprovement(t *testing.T) {
	s := withHistory(t, 1, 0.7)
	s.play(60, 0.9)
	s.play(1, 0.7)
	s.wantAlarm(t, true, "back at the old level")
	wantNear(t, "the baseline", s.Move().Usual, 0.9, 0.01)
}

func TestAWeeklyPatternIsLearned(t *testing.T) {
	s := newSimulation(1)
	playWeek := func() int { return s.play(5, 0.9) + s.play(2, 0.8) }
	for range 6 {
		playWeek()
	}
	alarms := 0
	for range 20 {
		alarms += playWeek()
	}
	if alarms > 1 {
		t.Errorf("20 weekends raised %d alarms", alarms)
	}
	s.play(2, 0.8)
	s.wantAlarm(t, true, "with the weekend's rate on working days")
}

func TestAnAlarmLastsUntilTheStreamRecovers(t *testing.T) {
	for seed := range 10 {
		s := withHistory(t, seed, 0.9)
		if alarms := s.play(30, 0.7) + s.play(5, 0.78); alarms != 1 {
			t.Errorf("one fall and a partial recovery raised %d alarms", alarms)
		}
		s.wantAlarm(t, true, "after a partial recovery")
		s.play(2, 0.9)
		s.wantAlarm(t, false, "after a full recovery")
		wantNear(t, "the latest mean", s.Lately().Mean, 0.9, 0.05)
		wantNear(t, "the baseline", s.Lately().Usual, 0.9, 0.01)
	}
}

func TestAcceptMakesTheLatestLevelTheBaseline(t *testing.T) {
	s := withHistory(t, 1, 0.9)
	s.play(5, 0.75)
	s.play(5, 0.6)
	s.Accept(s.now(), false)
	s.wantAlarm(t, false, "after accepting")
	if alarms := s.play(30, 0.6); alarms > 0 {
		t.Errorf("the accepted level raised %d alarms", alarms)
	}
	wantNear(t, "the baseline", s.Lately().Usual, 0.6, 0.02)
	s.play(1, 0.4)
	s.wantAlarm(t, true, "after a further fall")
}

func TestAcceptKeepsTheBaselineOfAStreamThatHasNotMoved(t *testing.T) {
	s := withHistory(t, 1, 0.9)
	s.addHour(1)
	before := s.Lately()
	s.Accept(s.now(), false)
	if after := s.Lately(); after != before || !after.Armed {
		t.Errorf("%+v became %+v", before, after)
	}
	s.Accept(s.now(), true)
	if s.Lately().Armed {
		t.Error("a stream that is known to have moved kept its baseline")
	}
}

func TestDismissKeepsTheBaseline(t *testing.T) {
	s := withHistory(t, 1, 0.9)
	s.play(1, 0.7)
	s.Dismiss()
	s.wantAlarm(t, false, "after dismissing")
	s.play(1, 0.7)
	s.wantAlarm(t, true, "a day later")
	wantNear(t, "the baseline", s.Move().Usual, 0.9, 0.01)
}

func TestBackfillJoinsTheBaselineAndIsNoEvidence(t *testing.T) {
	s := newSimulation(1)
	s.hour = 20 * 24
	s.addHour(0.9)
	for hour := range 20 * 24 {
		rate := 0.9
		if hour/24 == 19 {
			rate = 0.5
		}
		s.Backfill(s.liveBatch(hour, rate), &s.Settings)
	}
	wantNear(t, "the evidence", s.Evidence(), 0, 0)
	s.addHour(0.9)
	if got := s.Lately(); !got.Armed || got.BaseN != (20*24+2)*resultsPerHour {
		t.Errorf("two live hours and 20 backfilled days gave %+v", got)
	}
	s.play(1, 0.6)
	s.wantAlarm(t, true, "after a live fall")
}

func TestBackfillLeavesAFrozenBaseline(t *testing.T) {
	s := withHistory(t, 1, 0.9)
	before := s.Lately()
	s.Backfill(&Batch{At: 3, Day: 3, N: 10_000}, &s.Settings)
	if after := s.Lately(); after != before {
		t.Errorf("%+v became %+v", before, after)
	}
}

func TestBackfillFromDuringAnAlarmIsIgnored(t *testing.T) {
	s := newSimulation(1)
	s.play(10, 0.9)
	s.play(2, 0.6)
	before := s.Move()
	s.Backfill(&Batch{At: 11, Day: 11, N: 10_000, Sum: 6000}, &s.Settings)
	if after := s.Move(); after != before || !s.Alarmed() {
		t.Errorf("%+v became %+v", before, after)
	}
}

func TestACloneIsIndependent(t *testing.T) {
	play := func() *simulation {
		s := newSimulation(1)
		s.playRuns(20, mixedSuite())
		s.Backfill(s.runBatch(mixedSuite()), &s.Settings)
		s.playRuns(2, withBroken(mixedSuite(), 60))
		return s
	}
	s := play()
	cloned := s.Clone()
	s.playRuns(3, withBroken(mixedSuite(), 70))
	s.Accept(s.now(), false)
	s.Backfill(s.runBatch(mixedSuite()), &s.Settings)
	if !cloned.Alarmed() || !reflect.DeepEqual(cloned, play().Stream) {
		t.Error("later batches changed the clone")
	}
}
