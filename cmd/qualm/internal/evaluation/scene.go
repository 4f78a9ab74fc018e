package main

import (
	"math/rand/v2"
	"strconv"

	"github.com/qualm/qualm/exporter/result"
)

const hour = 60

// span is how many minutes a project is healthy, then changed, and then fixed.
type span struct{ healthy, changed, fixed int }

// script sends all the results of a scene.
type script func(*scene)

// scene is a project with the starter rules and nothing declared, while a script is played to it.
type scene struct {
	*project
	rand *rand.Rand
	// The results go from begin up to end. The change lasts from onset up to fix.
	begin, onset, fix, end int
	minute                 int
	// pinAt is the minute whose run is pinned.
	pinAt int
	// run names the run that results are part of. It is empty in live traffic.
	run string
}

// play plays a script, which begins at a random minute of the week.
func (sp span) play(sc script, r *rand.Rand) *outcome {
	s := &scene{project: starterProject(), rand: r, pinAt: -1}
	s.schedule(r.IntN(7*day), sp)
	sc(s)
	s.AdvanceTo(at(s.end))
	return &outcome{events: s.Events, onset: at(s.onset), fix: at(s.fix)}
}

func (s *scene) schedule(begin int, sp span) {
	s.begin, s.onset = begin, begin+sp.healthy
	s.fix = s.onset + sp.changed
	s.end = s.fix + sp.fixed
}

func (s *scene) changed() bool { return s.onset <= s.minute && s.minute < s.fix }

// since returns the minutes since the onset, which are negative before it.
func (s *scene) since() int { return s.minute - s.onset }

// either returns the second value while the change lasts, and else the first.
func either[T any](s *scene, usual, changed T) T { return choose(s.changed(), changed, usual) }

func choose[T any](condition bool, then, otherwise T) T {
	if condition {
		return then
	}
	return otherwise
}

func (s *scene) chance(p float64) bool { return s.rand.Float64() < p }

func (s *scene) verdict(pass float64) result.Verdict { return result.VerdictOf(s.chance(pass)) }

// emit puts a result into the request of this minute.
func (s *scene) emit(r result.Result) {
	r.Subject = "bot"
	if s.run != "" {
		r.Suite, r.Run = "nightly", s.run
	}
	s.add(r, 1)
}

// every sends a request at each interval, with whatever step emits.
func every(minutes int, step func(*scene)) script {
	return func(s *scene) {
		for s.minute = s.begin; s.minute < s.end; s.minute += minutes {
			step(s)
			s.send(s.minute)
			if s.minute == s.pinAt {
				s.pin()
			}
		}
	}
}

// due reports whether one of so many evenly spaced calls a day falls in this minute. They must be no more than one a minute.
func (s *scene) due(perDay int) bool { return (s.minute-s.begin)*perDay%day < perDay }

// evenly makes 500 evenly spaced calls a day.
func evenly(call func(*scene)) script {
	return every(1, func(s *scene) {
		if s.due(500) {
			call(s)
		}
	})
}

// randomly makes calls that arrive at random.
func randomly(perDay float64, call func(*scene)) script {
	return every(1, func(s *scene) {
		for range poisson(s.rand, perDay/day) {
			call(s)
		}
	})
}

// runsEvery sends a complete run at each interval.
func runsEvery(minutes int, run func(*scene)) script {
	return every(minutes, func(s *scene) {
		s.run = "n" + strconv.Itoa((s.minute-s.begin)/minutes)
		run(s)
	})
}

// eachNight sends a run of so many cases each night. The trial of a case may emit any number of results.
func eachNight(cases int, trial func(s *scene, c int)) script {
	return runsEvery(day, func(s *scene) {
		for c := range cases {
			trial(s, c)
		}
	})
}

// try emits one verdict on a case.
func (s *scene) try(c int, pass float64) {
	s.emit(result.Result{Case: caseName(c), Pass: s.verdict(pass)})
}

func caseName(c int) string { return "c" + strconv.Itoa(c) }
