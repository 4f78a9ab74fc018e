package main

import (
	"fmt"
	"slices"
)

// situation is something that happens to a project, and what the starter rules should make of it.
type situation struct {
	name   string
	span   span
	right  demands
	script script
}

// month is healthy for 30 days, and then changed for 7.
var month = span{healthy: 30 * day, changed: 7 * day}

func situations() []situation {
	lasting := slices.Concat(plainSituations, liveSituations, runSituations)
	all := slices.Clone(lasting)
	for _, s := range lasting {
		if slices.Contains(laterFixed, s.name) {
			s.name, s.span.fixed, s.right = s.name+"-fixed", 14*day, demands{aPage, once, recovers}
			all = append(all, s)
		}
	}
	return all
}

// laterFixed has a situation for each kind of regression. These are played again, with a fix at the end.
var laterFixed = []string{
	"tenant", "model-label", "judge-errors", "judge-stops", "all-errors", "partial", "rare-toxic", "slow", "all-skipped", "young-scores",
	"one-case", "half-run", "trickle-falls", "score-falls", "cost-triples", "collapse", "cases-break", "one-check-of-nine",
}

func (s *situation) play(seed uint64, run int) *outcome {
	return s.span.play(s.script, random(seed, s.name, run))
}

func (e *evaluation) situations() {
	heading("situation", "seeds right", "median delay", "incidents, notices and notes a seed", "what went wrong")
	rows, good := 0, 0
	for _, s := range situations() {
		if !e.rows.MatchString(s.name) {
			continue
		}
		outcomes := inParallel(e.times(20), func(run int) *outcome { return s.play(e.seed, run) })
		var faults []string
		var delays []float64
		var incidents, notices, notes float64
		seeds := len(outcomes)
		for run, o := range outcomes {
			if fault := s.right.fault(o); fault != "" {
				faults = append(faults, fault)
				e.explain(s.name, run, fault, o)
			}
			delays = append(delays, o.pages().delay(o.onset))
			incidents += float64(len(o.pages())) / float64(seeds)
			notices += float64(len(o.pages().notices())) / float64(seeds)
			notes += float64(len(o.events.notes())) / float64(seeds)
		}
		fmt.Printf("| %s | %d of %d | %s | %.1f, %.1f, %.1f | %s |\n",
			s.name, seeds-len(faults), seeds, duration(quantile(delays, 0.5)), incidents, notices, notes, counted(faults))
		rows++
		if 20*len(faults) <= seeds {
			good++
		}
	}
	fmt.Printf("\n%d of %d situations are right in at least 95%% of seeds.\n", good, rows)
}
