package main

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"
	"testing"
)

// These are small versions of the tables, on a seed of their own.
const seed = 7

func TestFiveSteadyCasesThatBreakPageOnTheFirstNight(t *testing.T) {
	t.Parallel()
	if caught := fiveCasesBreak(seed, 20, 30); caught < 0.9 {
		t.Errorf("%.0f%% were caught", 100*caught)
	}
}

func TestHealthySuitesStayWithinBudget(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		suite        suite
		runs, nights int
	}{{mixedSuite(20), 4, 365}, {steadySuite(), 2, 365}, {mixedSuite(10_000), 1, 25}} {
		if pages := healthySuite(seed, c.suite, c.runs, c.nights); pages > 1 {
			t.Errorf("%d cases gave %.1f false pages a year", len(c.suite), pages)
		}
	}
}

func TestASmallSliceThatDropsIsCaughtAndNamed(t *testing.T) {
	t.Parallel()
	if caught, named := oneSliceDrops(seed, 10, 28*day); named < 0.89 {
		t.Errorf("%.0f%% were caught and %.0f%% named", 100*caught, 100*named)
	}
}

func TestRealRegressionsPageAndTheRestDoNot(t *testing.T) {
	t.Parallel()
	pairs, err := readRealPairs("../../../../../shared/realdata/llmdrift.csv")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("there is no copy of the LLMDrift outcomes beside the repository")
	} else if err != nil || len(pairs) != 10 {
		t.Fatal(len(pairs), err)
	}
	for _, pair := range pairs {
		if paged, fell := len(pair.play(seed, 1).delays) == 1, passRate(pair.after) < passRate(pair.before); paged != fell {
			t.Errorf("%s: paged is %t", pair.name, paged)
		}
		if pair.name == "prime, gpt-4" {
			if named := pair.play(seed, 1, "slice").named; !slices.Equal(named, []string{"prime"}) {
				t.Errorf("%s: the page named %v", pair.name, named)
			}
		}
	}
}

func TestStarterRulesLeaveHealthyProjectsAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		days int
		play func(*project, *rand.Rand, int)
	}{"suite": {2 * quarter, steadySuite().nights}, "trickle": {4 * quarter, sparseTraffic}, "fleet": {4, fleet}} {
		if notices := falseNotices(seed, 1, c.days, c.play); len(notices) > c.days/quarter {
			t.Errorf("%s: %d days gave notices of %v", name, c.days, notices)
		}
	}
}

func TestStarterRulesSendOneNoticeOnTheRunThatCollapses(t *testing.T) {
	t.Parallel()
	for _, s := range []suite{{1, 1, 1, 1, 1, 1}, steadySuite()} {
		for _, nights := range []int{1, 30} {
			p, r := starterProject(), random(seed, "collapse", nights)
			s.nights(p, r, nights)
			p.pages()
			for night, want := range []int{1, 0, 0, 0, 0} {
				make(suite, len(s)).run(p, r, nights+night, "tone", "json")
				if len(p.pages()) != want {
					t.Errorf("%d cases, %d healthy nights: bad night %d did not give %d notices", len(s), nights, night+1, want)
				}
			}
		}
	}
}

func TestWanderAndWeekendsAreLearned(t *testing.T) {
	t.Parallel()
	for _, s := range []stream{{name: "weekends", perDay: 300, pass: 0.9, weekend: 0.15, years: 1}, {name: "spells", perDay: 500, pass: 0.8, daily: 0.04, correlation: 0.7, years: 2}} {
		c := &comparison{stream: &s, seed: seed}
		c.playHealthy()
		if c.falsePages > 5 {
			t.Errorf("%s gave %.1f false pages a year", s.name, c.falsePages)
		}
	}
}

func TestItBeatsStreaksAndTheZScore(t *testing.T) {
	t.Parallel()
	c := &comparison{stream: &stream{name: "small", perDay: 200, pass: 0.9, years: 2, runs: 7}, seed: seed}
	c.playHealthy()
	c.playRegressions()
	for _, family := range families[:2] {
		if _, ratio := c.best(family); ratio < 2 {
			t.Errorf("the best %s takes only %.1f times as long", family, ratio)
		}
	}
}
