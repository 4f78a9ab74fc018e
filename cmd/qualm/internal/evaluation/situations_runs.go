package main

import (
	_ "embed"
	"slices"
	"strconv"

	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/exporter/result"
)

// runSituations happen to suites, most of which have flaky and hard cases.
var runSituations = []situation{
	{"cases-break", month, demands{aPage, once, within(2 * day)}, eachNight(60, func(s *scene, c int) {
		s.try(c, choose(s.changed() && c < 8, 0, mixedCase(c, 60)))
	})},
	{"added-hard-cases", month, demands{noPage}, pinning(7, eachNight(80, func(s *scene, c int) {
		if c < 60 {
			s.try(c, mixedCase(c, 60))
		} else if s.changed() {
			s.try(c, 0.1)
		}
	}))},
	{"one-trial-to-five", month, demands{noPage}, pinning(7, eachNight(60, func(s *scene, c int) {
		for range either(s, 1, 5) {
			s.try(c, mixedCase(c, 60))
		}
	}))},
	{"single-case-run", span{30 * day, day, 7 * day}, demands{noPage}, pinning(7, eachNight(60, func(s *scene, c int) {
		if c == 59 || !s.changed() {
			s.try(c, mixedCase(c, 60))
		}
	}))},
	// On the pinned night each of the flaky cases passes.
	{"pinned-lucky-run", span{healthy: 7 * day, changed: 30 * day}, demands{noPage}, pinning(7, eachNight(40, func(s *scene, c int) {
		s.try(c, choose(s.since() == 0 && c < 36, 1, mixedCase(c, 40)))
	}))},
	{"one-check-of-nine", month, demands{aPage, once, within(2 * day), naming("check-4")}, eachNight(30, func(s *scene, c int) {
		for check := range 9 {
			pass := choose(s.changed() && check == 4 && c < 7, 0, 0.99)
			s.emit(result.Result{Case: caseName(c), Check: "check-" + strconv.Itoa(check), Pass: s.verdict(pass)})
		}
	})},
	{"collapse-on-second-run", span{healthy: day, changed: 3 * day}, demands{aPage, once, criticalWithin(day)}, eachNight(20, func(s *scene, c int) {
		s.try(c, either(s, mixedCase(c, 20), 0.02))
	})},
	{"cases-break-then-collapse", month, demands{aPage, within(4 * day), repeatedBetween(4*day, 5*day)}, eachNight(60, func(s *scene, c int) {
		s.try(c, choose(s.changed() && (c < 10 || s.since() >= 4*day), 0, mixedCase(c, 60)))
	})},
	{"second-break", span{healthy: 30 * day, changed: 25 * day}, demands{aPage, repeatedBetween(20*day, 21*day)}, eachNight(40, func(s *scene, c int) {
		broken := c < 1 || c < 20 && s.since() < 3*day || c >= 34 && s.since() >= 20*day
		s.try(c, choose(s.changed() && broken, 0.0, 1))
	})},
	{"baseline-59", span{healthy: 2 * day, changed: day}, demands{aPage, once, pageWithLevel(84)}, threeRealRuns},
	{"bad-run-in-one-day", span{}, demands{aPage, once, recovers}, func(s *scene) {
		s.schedule(s.begin/day*day+8*hour, span{7 * hour, hour, 3 * hour})
		runsEvery(hour, func(s *scene) {
			for c := range 20 {
				s.try(c, choose(s.changed() && c < 12, 0.0, 1))
			}
		})(s)
	}},
}

// pinning pins the run of one night, counted from 0.
func pinning(night int, sc script) script {
	return func(s *scene) {
		s.pinAt = s.begin + night*day
		sc(s)
	}
}

// realRuns are three runs of HolmesGPT's suite (Apache 2.0), which pass 13 of 16, 14 of 16 and 0 of 17.
//
//go:embed baseline-59.jsonl
var realRuns []byte

// threeRealRuns plays them on three nights in a row, so that no gap between them is worth a page.
func threeRealRuns(s *scene) {
	var results []result.Result
	var names []string
	must(0, formats.ReadBody(realRuns, formats.Options{}, func(r *result.Result) error {
		kept := r.Clone()
		kept.Time = 0
		results, names = append(results, kept), slices.Compact(append(names, kept.Run))
		return nil
	}))
	runsEvery(day, func(s *scene) {
		for _, r := range results {
			if r.Run == names[(s.minute-s.begin)/day] {
				s.emit(r)
			}
		}
	})(s)
}
