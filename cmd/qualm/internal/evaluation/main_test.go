package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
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
	pairs := must(readRealPairs(filepath.Join(realData(t), "llmdrift.csv")))
	if len(pairs) != 10 {
		t.Fatal(len(pairs))
	}
	// The mean of GPT-3.5 rose, but its composite numbers fell from 98% to 66%.
	culprits := map[string]string{"prime, gpt-4": "prime", "prime, gpt-3.5-turbo": "composite"}
	for _, pair := range pairs {
		o, culprit := pair.play(seed, 1), culprits[pair.name]
		if paged, fell := len(o.delays) == 1, passRate(pair.after) < passRate(pair.before) || culprit != ""; paged != fell {
			t.Errorf("%s: paged is %t", pair.name, paged)
		}
		if culprit != "" && !slices.Equal(o.named, []string{culprit}) {
			t.Errorf("%s: the page named %v", pair.name, o.named)
		}
	}
}

func realData(t *testing.T) string {
	const dir = "../../../../../shared/realdata"
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		t.Skip("there is no copy of the real data beside the repository")
	}
	return dir
}

func TestEachSituationComesOutRight(t *testing.T) {
	for _, s := range situations() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			// The budget allows about one month in fifty a false page, so a situation gets a second seed.
			if fault := s.right.fault(s.play(seed, 0)); fault != "" && s.right.fault(s.play(seed, 1)) != "" {
				t.Error(fault)
			}
		})
	}
}

func TestRealTrialsPageOnceForARegressionAndOtherwiseNot(t *testing.T) {
	t.Parallel()
	models := must(readTrials(filepath.Join(realData(t), "holmes-trials.csv")))
	for run, suite := range trialSuites() {
		if pages := playHealthy(suite.healthy(models, run), 365, seed, suite.name, run).pages(); len(pages) > 1 {
			t.Errorf("%s: a healthy year gave %v", suite.name, pages)
		}
		o := suite.regress(models, trialRegressions[0], seed, run)
		if fault := (demands{aPage, once, recovers}).fault(o); fault != "" {
			t.Errorf("%s: %s", suite.name, fault)
		}
	}
}

func TestTheRealCollapseIsCriticalAndRecoversOnlyWhenItIsOver(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"holmes", "holmes-mixed"} {
		var got []string
		for _, e := range must(playHistory(realData(t), name)).waking() {
			if e.Rule == "PassRateFell" && e.Labels.Get("subject") == "deepseek-r1-reasoner" {
				got = append(got, fmt.Sprint(e.Time.Std().Format(time.DateOnly), " ", e.Event, " ", e.Severity))
			}
		}
		if want := []string{"2026-03-29 firing critical", "2026-04-26 recovered critical"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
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
