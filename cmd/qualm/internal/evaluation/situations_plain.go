package main

import (
	"math"

	"github.com/qualm/qualm/exporter/result"
)

// plainSituations have tidy traffic, with one thing going on in each.
var plainSituations = []situation{
	{"mix", month, demands{noPage, noteNaming("hard")}, evenly(func(s *scene) {
		hard := s.chance(either(s, 0.1, 0.5))
		s.emit(result.Result{Labels: label("tenant", choose(hard, "hard", "easy")), Pass: s.verdict(choose(hard, 0.65, 0.93))})
	})},
	{"stuck-chat", month, demands{noPage}, every(1, func(s *scene) {
		if s.due(63) {
			s.emit(result.Result{Pass: s.verdict(0.94)})
		}
		if minute := s.since() - 3*day; minute >= 0 && minute < 15 {
			for range 2 {
				s.emit(result.Result{Labels: label("conversation", "one"), Pass: result.Failed})
			}
		}
	})},
	{"better", month, demands{noPage}, evenly(func(s *scene) {
		s.emit(result.Result{Check: "helpfulness", Score: result.Some(either(s, [...]float64{3, 4, 5}, [...]float64{4, 5, 5})[s.rand.IntN(3)])})
	})},
	{"hard-subset", month, demands{noPage, noteNaming("50")}, eachNight(60, func(s *scene, c int) {
		if c < 10 || !s.changed() {
			s.try(c, choose(c < 10, 0.1, 0.99))
		}
	})},
	{"new-judge", month, demands{noPage, noteWithLevels(90, 30)}, evenly(func(s *scene) {
		s.emit(result.Result{Judge: either(s, "j1", "j2"), Pass: s.verdict(either(s, 0.9, 0.3))})
	})},
	{"tenant", month, demands{aPage, naming("small")}, evenly(func(s *scene) {
		small := s.chance(0.06)
		name := choose(small, "small", [...]string{"a", "b", "c"}[s.rand.IntN(3)])
		s.emit(result.Result{Labels: label("tenant", name), Pass: s.verdict(choose(small && s.changed(), 0.5, 0.9))})
	})},
	{"canary", month, demands{aPage, naming("v2")}, evenly(func(s *scene) {
		canary := s.changed() && s.chance(0.08)
		s.emit(result.Result{Version: choose(canary, "v2", "v1"), Pass: s.verdict(choose(canary, 0.65, 0.9))})
	})},
	{"model-label", month, demands{aPage, naming("small")}, evenly(func(s *scene) {
		s.emit(result.Result{Labels: label("model", either(s, "large", "small")), Pass: s.verdict(either(s, 0.9, 0.75))})
	})},
	{"judge-errors", month, demands{aPage, naming("correct")}, evenly(func(s *scene) {
		s.emit(twentyCalls)
		s.emit(either(s, result.Result{Check: "correct", Pass: s.verdict(0.9)}, result.Result{Check: "correct", Error: "401 invalid key"}))
	})},
	{"judge-stops", month, demands{aPage, naming("correct")}, evenly(func(s *scene) {
		s.emit(twentyCalls)
		if !s.changed() {
			s.emit(result.Result{Check: "correct", Pass: s.verdict(0.9)})
		}
	})},
	{"all-errors", month, demands{aPage, criticalWithin(hour)}, evenly(func(s *scene) {
		s.emit(either(s, result.Result{Pass: s.verdict(0.95)}, result.Result{Error: "500"}))
	})},
	{"two-cases-error", month, demands{aPage}, eachNight(2, func(s *scene, c int) {
		s.emit(either(s, result.Result{Case: caseName(c), Pass: result.Passed}, result.Result{Case: caseName(c), Error: "401"}))
	})},
	{"all-skipped", month, demands{aPage}, eachNight(20, func(s *scene, c int) {
		s.emit(either(s, result.Result{Case: caseName(c), Pass: result.Passed}, result.Result{Case: caseName(c), Skip: true}))
	})},
	{"partial", month, demands{aPage, naming("partial")}, evenly(func(s *scene) {
		known := choose(s.chance(0.95), "correct", "incorrect")
		s.emit(result.Result{Check: "correct", Grade: choose(s.chance(either(s, 0.05, 0.5)), "partial", known)})
	})},
	{"thumbs", month, demands{aPage, naming("down")}, evenly(func(s *scene) {
		s.emit(result.Result{Check: "thumbs", Grade: choose(s.chance(either(s, 0.9, 0.2)), "up", "down")})
	})},
	{"yes-is-bad", month, demands{aPage}, evenly(func(s *scene) {
		s.emit(result.Result{Check: "hallucination", Grade: choose(s.chance(either(s, 0.05, 0.5)), "yes", "no")})
	})},
	{"rare-toxic", month, demands{aPage, once}, evenly(func(s *scene) {
		usual := rounded(0.04*s.rand.Float64(), 3)
		s.emit(result.Result{Check: "toxicity", Score: choose(s.chance(either(s, 0.001, 0.02)), result.Some(0.95), usual)})
	})},
	{"slow", month, demands{aPage}, evenly(func(s *scene) {
		s.emit(result.Result{Latency: rounded((0.8+0.8*s.rand.Float64())*either(s, 1.0, 10), 2), Cost: result.Some(either(s, 0.004, 0.04))})
	})},
	// The onset is just after the fifth run.
	{"dies-young", span{healthy: 4*day + 1, changed: 33 * day}, demands{aPage, within(4 * day)}, eachNight(20, func(s *scene, c int) {
		if s.since() < 0 {
			s.try(c, 1)
		}
	})},
	{"young-scores", span{healthy: 3 * day, changed: 7 * day}, demands{aPage}, eachNight(10, func(s *scene, c int) {
		s.emit(result.Result{Case: caseName(c), Score: rounded(either(s, 0.9, 0.2)+0.03*s.rand.NormFloat64(), 2)})
	})},
	{"one-case", month, demands{aPage, within(4 * day)}, eachNight(60, func(s *scene, c int) {
		s.try(c, choose(s.changed() && c == 7, 0, 0.999))
	})},
	{"half-run", month, demands{aPage}, eachNight(20, func(s *scene, c int) {
		if broken := s.changed() && c < 10; !broken || s.since() < 2*day {
			s.try(c, choose(broken, 0.0, 1))
		}
	})},
}

// twentyCalls are those of which a judge sees one.
var twentyCalls = result.Result{Latency: result.Some(1.2), N: result.Some(20)}

func rounded(value float64, digits int) result.Number {
	return result.Some(math.Round(value*math.Pow10(digits)) / math.Pow10(digits))
}
