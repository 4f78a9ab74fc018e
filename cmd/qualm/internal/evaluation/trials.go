package main

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

// model has the share of trials that passed, by case.
type model map[string]float64

func (m model) passRate() (rate float64) {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		rate += m[name] / float64(len(m))
	}
	return rate
}

// readTrials reads outcomes with a digit for each trial. It returns the models, the weakest first.
func readTrials(path string) ([]model, error) {
	rows, err := readTable(path, "system", "case", "trials")
	if err != nil {
		return nil, err
	}
	byName := map[string]model{}
	for _, row := range rows {
		if byName[row[0]] == nil {
			byName[row[0]] = model{}
		}
		byName[row[0]][row[1]] = float64(strings.Count(row[2], "1")) / float64(len(row[2]))
	}
	if len(byName) < 2 {
		return nil, fmt.Errorf("%s: there must be trials of at least two systems", path)
	}
	var models []model
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		models = append(models, byName[name])
	}
	slices.SortStableFunc(models, func(a, b model) int { return cmp.Compare(a.passRate(), b.passRate()) })
	return models, nil
}

// trialSuite is a nightly suite of real cases, each of which passes as often as its trials did.
type trialSuite struct {
	name string
	// cases is how many are picked at random. pin is the night whose run is pinned, if it is not negative.
	cases, pin int
}

func trialSuites() (suites []trialSuite) {
	for _, size := range []trialSuite{{name: "20 cases", cases: 20}, {name: "50 cases", cases: 50}, {name: "all cases", cases: math.MaxInt}} {
		suites = append(suites,
			trialSuite{size.name + ", no pin", size.cases, -1},
			trialSuite{size.name + ", first night pinned", size.cases, 0},
			trialSuite{size.name + ", pinned after a week", size.cases, 7})
	}
	return suites
}

// trialRegression returns the pass rates of a suite's cases after it, from those before and those of the weakest model.
type trialRegression struct {
	name  string
	after func(before, weakest suite) suite
}

var trialRegressions = []trialRegression{
	{"a fifth break", func(before, _ suite) suite {
		var passing []int // in random order, as the cases are
		for c, pass := range before {
			if pass > 0.5 {
				passing = append(passing, c)
			}
		}
		after := slices.Clone(before)
		for _, c := range passing[:(len(passing)+2)/5] {
			after[c] = 0
		}
		return after
	}},
	{"a quarter of passes lost", func(before, _ suite) (after suite) {
		for _, pass := range before {
			after = append(after, 0.75*pass)
		}
		return after
	}},
	{"weakest model", func(_, weakest suite) suite { return weakest }},
}

// script plays the suite of one model. The results do not say which model gave them.
func (t trialSuite) script(m, weakest model, after func(before, weakest suite) suite) script {
	return pinning(t.pin, func(s *scene) {
		names := slices.Sorted(maps.Keys(m))
		s.rand.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		var usual, weak suite
		for _, name := range names[:min(t.cases, len(names))] {
			usual, weak = append(usual, m[name]), append(weak, weakest[name])
		}
		changed := after(usual, weak)
		eachNight(len(usual), func(s *scene, c int) { s.try(c, either(s, usual, changed)[c]) })(s)
	})
}

// healthy returns the script of a run with no regression. The runs take the models in turn.
func (t trialSuite) healthy(models []model, run int) script {
	return t.script(models[run%len(models)], models[0], func(before, _ suite) suite { return before })
}

// regress plays 30 healthy nights, 30 of a regression, and 30 after its fix. The runs take all models but the weakest in turn.
func (t trialSuite) regress(models []model, r trialRegression, seed uint64, run int) *outcome {
	sc := t.script(models[1+run%(len(models)-1)], models[0], r.after)
	return span{30 * day, 30 * day, 30 * day}.play(sc, random(seed, t.name+r.name, run))
}

func (e *evaluation) trials() {
	if e.realData == "" {
		return
	}
	models, err := readTrials(filepath.Join(e.realData, "holmes-trials.csv"))
	if err != nil {
		fail(err)
	}
	heading(append([]string{"real trials"}, healthyColumns...)...)
	for _, t := range trialSuites() {
		e.printHealthy(t.name+", healthy", 10, func(run int) script { return t.healthy(models, run) })
	}
	heading("real trials", "runs", "paged", "median night of the page", "notices, incidents for each that paged",
		"recovered falsely", "recovered within 30 nights of the fix", "median night of that")
	for _, t := range trialSuites() {
		for _, r := range trialRegressions {
			if name := t.name + ", " + r.name; e.rows.MatchString(name) {
				e.printRegressions(name, inParallel(e.times(40), func(run int) *outcome { return t.regress(models, r, e.seed, run) }))
			}
		}
	}
}

// printRegressions prints a row. All that follows the night of the page is about the runs that paged.
func (e *evaluation) printRegressions(name string, outcomes []*outcome) {
	var delays, recoveries []float64
	var paged, notices, incidents, falsely float64
	for run, o := range outcomes {
		if fault := (demands{aPage, once, recovers}).fault(o); fault != "" {
			e.explain(name, run, fault, o)
		}
		delays = append(delays, o.pages().before(o.fix).delay(o.onset))
		if !aPage.holds(o) {
			continue
		}
		paged++
		notices += float64(len(o.pages().notices()))
		incidents += float64(len(o.pages()))
		falsely += choose(o.recoveredFalsely(), 1.0, 0)
		if delay := o.recoveryDelay(); delay >= 0 && !math.IsInf(delay, 1) {
			recoveries = append(recoveries, delay)
		}
	}
	recovered := float64(len(recoveries))
	fmt.Printf("| %s | %d | %.0f%% | %s |", name, len(outcomes), 100*paged/float64(len(outcomes)), medianNight(delays))
	if paged == 0 {
		fmt.Println(" | | | |")
		return
	}
	fmt.Printf(" %.2f, %.2f | %.0f%% | %.0f%% | %s |\n", notices/paged, incidents/paged, 100*falsely/paged, 100*recovered/paged, medianNight(recoveries))
}

// medianNight counts the night of the change as the first.
func medianNight(delays []float64) string {
	if len(delays) == 0 {
		return ""
	}
	median := quantile(delays, 0.5)
	if math.IsInf(median, 1) {
		return "never"
	}
	return fmt.Sprint(1 + int(median)/day)
}
