package main

import (
	"math"
	"strconv"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// regressions are steps of 5, 10 and 20 points, and a slide of 10 points over six weeks.
var regressions = [...]decline{stepOf(0.05), stepOf(0.1), stepOf(0.2), func(minutes int) float64 { return 0.1 * min(1, float64(minutes)/(42*day)) }}

// delays has the median number of results before a page, for each regression.
type delays [len(regressions)]float64

// horizon returns how many minutes a regression is watched for.
func (s *stream) horizon(regression int) int {
	switch {
	case s.perDay <= 10_000:
		return 90 * day
	case regression == len(regressions)-1:
		return 45 * day
	}
	return 7 * day
}

func (s *stream) project() *project {
	switch s.kind {
	case grades:
		settings := oneRule("score")
		settings.Checks = series.Checks{result.Overall: {Scale: []float64{1, 5}}}
		return newProject(settings)
	case seconds:
		return newProject(oneRule("latency"))
	}
	return newProject(oneRule("pass_rate"))
}

// play sends a part of the trace to a project. If it is to stop at a page, it returns the end of that minute, else 0.
func (t *trace) play(p *project, from, to int, stop bool) int {
	for minute := from; minute < to; minute++ {
		if t.count[minute+1] == t.count[minute] {
			continue
		}
		t.request(p, minute)
		p.send(minute)
		if stop && p.firing() != nil {
			return minute + 1
		}
	}
	return 0
}

func (t *trace) request(p *project, minute int) {
	first, end := int(t.count[minute]), int(t.count[minute+1])
	if t.kind == verdicts || t.kind == chats {
		passes := int(t.sum[minute+1] - t.sum[minute])
		p.add(result.Result{Subject: "bot", Pass: result.Passed}, passes)
		p.add(result.Result{Subject: "bot", Pass: result.Failed}, end-first-passes)
		return
	}
	for i, quality := range t.values[first:end] {
		r := result.Result{Subject: "bot"}
		switch t.kind {
		case grades:
			r.Score = result.Some(1 + 4*float64(quality))
		case seconds:
			r.Latency = result.Some(2 * (1/float64(quality) - 1))
		default:
			r.Run, r.Case, r.Pass = strconv.Itoa(minute), strconv.Itoa(i), result.VerdictOf(quality == 1)
		}
		p.add(r, 1)
	}
}

// comparison compares qualm's rule with the alternative rules on one stream.
type comparison struct {
	*stream
	seed         uint64
	trace        trace
	alternatives []*alternative
	// falsePages is per year, cold start included. pagedYears is the share of years after the warm-up that had any.
	falsePages, pagedYears float64
	ours                   delays
	theirs                 map[*alternative]delays
}

// tuningYears is how many healthy years the alternatives are tuned on, for each year that the engine runs.
const tuningYears = 2

// playHealthy counts the false pages. It tunes each alternative to page in the same share
// of years, and at least in one of ten.
func (c *comparison) playHealthy() {
	years := c.years
	if c.runs > 0 {
		c.alternatives, years = alternativesOn(&c.trace, c.stream), tuningYears*c.years
	}
	for run := range years {
		c.trace.reset(c.stream, random(c.seed, c.name+" healthy", run))
		c.trace.write(0, warm+year, stepOf(0))
		for _, r := range c.alternatives {
			r.watchYear()
		}
		if run >= c.years {
			continue
		}
		p := c.project()
		c.trace.play(p, 0, warm, false)
		early := len(p.pages())
		c.trace.play(p, warm, warm+year, false)
		late := len(p.pages())
		c.falsePages += float64(early+late) * year / (warm + year) / float64(c.years)
		c.pagedYears += float64(min(1, late)) / float64(c.years)
	}
	for _, r := range c.alternatives {
		r.tune(max(0.1, c.pagedYears))
	}
}

// playRegressions measures the delays. Each regression begins at a random minute of the day after the warm-up.
func (c *comparison) playRegressions() {
	t := &c.trace
	var ours [len(regressions)][]float64
	theirs := make([][len(regressions)][]float64, len(c.alternatives))
	for run := range c.runs {
		t.reset(c.stream, random(c.seed, c.name+" regressed", run))
		onset, healthy := warm+t.rand.IntN(day), c.project()
		t.write(0, onset, stepOf(0))
		t.play(healthy, 0, onset, false)
		for i, drop := range regressions {
			end := onset + c.horizon(i)
			t.write(onset, end, drop)
			for j, r := range c.alternatives {
				theirs[j][i] = append(theirs[j][i], r.delay(t, onset, end))
			}
			if healthy.firing() != nil { // a false page that is still open leaves no delay to measure
				continue
			}
			delay := math.Inf(1)
			if paged := t.play(healthy.fork(), onset, end, true); paged > 0 {
				delay = t.count[paged] - t.count[onset]
			}
			ours[i] = append(ours[i], delay)
		}
	}
	c.ours, c.theirs = medians(ours), map[*alternative]delays{}
	for j, r := range c.alternatives {
		c.theirs[r] = medians(theirs[j])
	}
}

func medians(runs [len(regressions)][]float64) (d delays) {
	for i := range d {
		d[i] = quantile(runs[i], 0.5)
	}
	return d
}

// best returns a family's best form, and how many times our delay it has. A miss counts as the horizon.
func (c *comparison) best(family string) (best *alternative, ratio float64) {
	for _, r := range c.alternatives {
		var ratios []float64
		for i, delay := range c.theirs[r] {
			all := float64(c.horizon(i) / day * c.perDay)
			ratios = append(ratios, min(delay, all)/min(c.ours[i], all))
		}
		if mean := geometricMean(ratios); r.family == family && (best == nil || mean < ratio) {
			best, ratio = r, mean
		}
	}
	return best, ratio
}

func geometricMean(values []float64) float64 {
	logs := 0.0
	for _, v := range values {
		logs += math.Log(v)
	}
	return math.Exp(logs / float64(len(values)))
}
