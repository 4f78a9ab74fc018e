package main

import (
	"math/rand/v2"
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

// languages have these shares of the traffic, and these pass rates.
var languages = []struct {
	name        string
	share, pass float64
}{{"en", 0.45, 0.92}, {"es", 0.2, 0.9}, {"fr", 0.15, 0.88}, {"pt", 0.1, 0.87}, {"ja", 0.05, 0.85}, {"de", 0.05, 0.9}}

func label(name, value string) result.Labels { return result.Labels{{Name: name, Value: value}} }

// traffic sends results that arrive at random, from one minute up to another or, if it is to stop, until a page.
// It returns how many it sent.
func traffic(p *project, r *rand.Rand, perDay float64, from, to int, stop bool, draw func() result.Result) (sent int) {
	for minute := from; minute < to && (!stop || p.firing() == nil); minute++ {
		for range poisson(r, perDay/day) {
			p.add(draw(), 1)
			sent++
		}
		p.send(minute)
	}
	return sent
}

// named returns the value of the slice that the open incident names, if it names one.
func (p *project) named() string {
	if in := p.firing(); in != nil && len(in.Evidence.Slice) > 0 {
		return in.Evidence.Slice[0].Value
	}
	return ""
}

// oneSliceDrops lowers a language with 5% of 1,000 results a day by 30 points. It returns
// the share of runs that page within three days, and the share that name it in that page.
func oneSliceDrops(seed uint64, runs, onset int) (caught, named float64) {
	for run := range runs {
		p, r, drop := newProject(oneRule("pass_rate", "language")), random(seed, "one slice", run), 0.0
		draw := func() result.Result {
			l, rest := languages[0], r.Float64()
			for i := 1; rest > l.share && i < len(languages); i++ {
				l, rest = languages[i], rest-l.share
			}
			if l.name == "de" {
				l.pass -= drop
			}
			return result.Result{Subject: "bot", Labels: label("language", l.name), Pass: result.VerdictOf(r.Float64() < l.pass)}
		}
		traffic(p, r, 1000, 0, onset, false, draw)
		p.pages()
		drop = 0.3
		traffic(p, r, 1000, onset, onset+3*day, true, draw)
		if p.pages() == nil {
			continue
		}
		caught += 1 / float64(runs)
		if p.named() == "de" {
			named += 1 / float64(runs)
		}
	}
	return caught, named
}

// realPair is one task's outcomes under two versions of a model.
type realPair struct {
	name          string
	before, after []result.Result
}

// readRealPairs reads the outcomes of tasks under two versions of each model.
func readRealPairs(path string) ([]*realPair, error) {
	rows, err := readTable(path, "task", "slice", "case", "model", "version", "pass")
	if err != nil {
		return nil, err
	}
	var pairs []*realPair
	for _, row := range rows {
		name := row[0] + ", " + row[3]
		i := slices.IndexFunc(pairs, func(p *realPair) bool { return p.name == name })
		if i < 0 {
			i, pairs = len(pairs), append(pairs, &realPair{name: name})
		}
		r := result.Result{Subject: "bot", Version: row[4], Pass: result.VerdictOf(row[5] == "1")}
		r.Labels.Set("slice", row[1])
		if r.Version == "0613" {
			pairs[i].after = append(pairs[i].after, r)
		} else {
			pairs[i].before = append(pairs[i].before, r)
		}
	}
	return pairs, nil
}

func passRate(results []result.Result) (rate float64) {
	for i := range results {
		if results[i].Pass == result.Passed {
			rate += 1 / float64(len(results))
		}
	}
	return rate
}

// realOutcome is what came of switching a pair's version in several runs.
type realOutcome struct {
	delays []float64 // of the runs that paged
	// named has the slice of each page that blamed one; versioned counts those that named the new version.
	named     []string
	versioned int
}

// play draws 200 results a day: from the old version during the warm-up, and then from the new one for 28 days.
func (pair *realPair) play(seed uint64, runs int) (o realOutcome) {
	for run := range runs {
		p, r, pool := newProject(oneRule("pass_rate")), random(seed, pair.name, run), pair.before
		draw := func() result.Result { return pool[r.IntN(len(pool))] }
		onset := warm + r.IntN(day)
		traffic(p, r, 200, 0, onset, false, draw)
		p.pages()
		pool = pair.after
		if sent := traffic(p, r, 200, onset, onset+28*day, true, draw); p.pages() != nil {
			o.delays = append(o.delays, float64(sent))
			if slice := p.named(); slice != "" {
				o.named = append(o.named, slice)
			}
			if p.firing().Evidence.Change != nil {
				o.versioned++
			}
		}
	}
	return o
}
