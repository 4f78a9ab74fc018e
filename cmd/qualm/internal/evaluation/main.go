// Command evaluation measures the regression rule and the starter rules: it plays
// seeded streams through the real engine, and prints the tables of
// docs/rules/regression.md. It is no part of the qualm binary.
package main

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
)

type evaluation struct {
	seed     uint64
	effort   float64
	realData string
	// rows picks the rows of the tables of the starter rules. events asks for the events of runs that went wrong.
	rows   *regexp.Regexp
	events bool
}

func main() {
	e := evaluation{rows: regexp.MustCompile("")}
	flag.Uint64Var(&e.seed, "seed", 2, "seed of all streams")
	flag.Float64Var(&e.effort, "effort", 1, "factor on the number of runs")
	flag.StringVar(&e.realData, "real", "", "directory of real data; without one the tables real, trials and histories are left out")
	flag.Func("rows", "regular expression that picks rows of situations, trials, histories and starter by name", func(text string) (err error) {
		e.rows, err = regexp.Compile(text)
		return err
	})
	flag.BoolVar(&e.events, "events", false, "print the events of runs that went wrong to standard error, and the notes of histories")
	only := flag.String("only", "streams,stress,suites,slices,real,starter,situations,trials,histories", "the tables to print")
	flag.Parse()
	tables := map[string]func(){
		"streams": e.streams, "stress": e.stress, "suites": e.suites, "slices": e.slices, "real": e.real,
		"starter": e.starter, "situations": e.situations, "trials": e.trials, "histories": e.histories,
	}
	debug.SetGCPercent(400) // the heap is small, so memory can buy time
	for name := range strings.SplitSeq(*only, ",") {
		if tables[name] == nil {
			fail(fmt.Errorf("there is no table %q; choose from %v", name, slices.Sorted(maps.Keys(tables))))
		}
		tables[name]()
	}
}

func fail(err error) {
	fmt.Fprintln(os.Stderr, "evaluation:", err)
	os.Exit(1)
}

func (e *evaluation) times(n int) int { return int(math.Ceil(float64(n) * e.effort)) }

// explain prints the events of a run that went wrong, if they were asked for.
func (e *evaluation) explain(name string, run int, fault string, o *outcome) {
	if e.events {
		fmt.Fprintf(os.Stderr, "  %s, run %d: %s\n%s", name, run, fault, o)
	}
}

func heading(columns ...string) {
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func (e *evaluation) comparison(s stream) *comparison {
	s.years, s.runs = e.times(s.years), e.times(s.runs)
	c := &comparison{stream: &s, seed: e.seed}
	c.playHealthy()
	return c
}

func (e *evaluation) streams() {
	heading(append([]string{"stream", "years, runs", "false pages a year", "qualm's delays", "best fixed window's"}, families...)...)
	ratios := make([][]float64, len(families))
	for _, s := range mainStreams {
		c := e.comparison(s)
		c.playRegressions()
		fixed, _ := c.best(families[len(families)-1])
		fmt.Printf("| %s | %d, %d | %.2f | %s | %s: %s |", c.name, c.years, c.runs, c.falsePages, c.ours, fixed.name, c.theirs[fixed])
		for i, family := range families {
			_, ratio := c.best(family)
			ratios[i] = append(ratios[i], ratio)
			fmt.Printf(" %.3g |", ratio)
		}
		fmt.Println()
	}
	fmt.Print("| **all** | | | | |")
	for _, family := range ratios {
		fmt.Printf(" **%.3g** |", geometricMean(family))
	}
	fmt.Println()
}

func (d delays) String() string {
	var texts []string
	for _, delay := range d {
		switch {
		case math.IsInf(delay, 1):
			texts = append(texts, "miss")
		case delay >= 10_000:
			texts = append(texts, fmt.Sprintf("%.0fk", delay/1000))
		default:
			texts = append(texts, fmt.Sprint(delay))
		}
	}
	return strings.Join(texts, " / ")
}

func (e *evaluation) stress() {
	heading("stream", "years", "false pages a year")
	for _, s := range stressStreams {
		c := e.comparison(s)
		fmt.Printf("| %s | %d | %.2f |\n", c.name, c.years, c.falsePages)
	}
}

func (e *evaluation) suites() {
	heading("healthy nights before five cases break", "runs", "paged on the first night")
	for _, nights := range []int{7, 14, 30, 60} {
		runs := e.times(100)
		fmt.Printf("| %d | %d | %.0f%% |\n", nights, runs, 100*fiveCasesBreak(e.seed, runs, nights))
	}
	heading("healthy suite", "years", "false pages a year")
	for _, healthy := range []struct {
		name  string
		suite suite
		years int
	}{{"20 mixed", mixedSuite(20), 40}, {"200 steady", steadySuite(), 20}, {"200 flaky", slices.Repeat(suite{0.95}, 200), 20}, {"10,000 mixed", mixedSuite(10_000), 2}} {
		years := e.times(healthy.years)
		fmt.Printf("| %s | %d | %.2f |\n", healthy.name, years, healthySuite(e.seed, healthy.suite, years, 365))
	}
}

func (e *evaluation) slices() {
	heading("healthy days before a slice drops", "runs", "paged within three days", "and named it")
	for _, days := range []int{14, 56} {
		runs := e.times(60)
		caught, named := oneSliceDrops(e.seed, runs, days*day)
		fmt.Printf("| %d | %d | %.0f%% | %.0f%% |\n", days, runs, 100*caught, 100*named)
	}
}

func (e *evaluation) real() {
	if e.realData == "" {
		return
	}
	pairs, err := readRealPairs(filepath.Join(e.realData, "llmdrift.csv"))
	if err != nil {
		fail(err)
	}
	heading("task, model", "pass rate", "runs that paged", "delay", "named the version", "named the value")
	for _, pair := range pairs {
		runs, delay := e.times(20), ""
		o := pair.play(e.seed, runs)
		if len(o.delays) > 0 {
			delay = fmt.Sprint(quantile(o.delays, 0.5))
		}
		fmt.Printf("| %s | %.1f%% to %.1f%% | %d of %d | %s | %d | %s |\n",
			pair.name, 100*passRate(pair.before), 100*passRate(pair.after), len(o.delays), runs, delay, o.versioned, counted(o.named))
	}
}

// counted lists each name with how often it occurs.
func counted(names []string) string {
	counts := map[string]int{}
	for _, name := range names {
		counts[name]++
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, fmt.Sprintf("`%s` %d", name, counts[name]))
	}
	return strings.Join(list, ", ")
}

func (e *evaluation) starter() {
	heading("healthy project", "quarters", "false notices a quarter", "begun by")
	for _, healthy := range []struct {
		name       string
		runs, days int
		play       func(*project, *rand.Rand, int)
	}{
		{"steady suite", e.times(8), 4 * quarter, steadySuite().nights},
		{"mixed suite", e.times(8), 4 * quarter, mixedSuite(200).nights},
		{"trickle", e.times(8), 4 * quarter, sparseTraffic},
		{"fleet", 1, e.times(quarter), fleet},
	} {
		if !e.rows.MatchString(healthy.name) {
			continue
		}
		notices, quarters := falseNotices(e.seed, healthy.runs, healthy.days, healthy.play), float64(healthy.runs*healthy.days)/quarter
		fmt.Printf("| %s | %.3g | %.2f | %s |\n", healthy.name, quarters, float64(len(notices))/quarters, counted(notices))
	}
	e.healthyApps()
}
