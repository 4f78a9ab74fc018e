package main

import (
	"fmt"
	"math"
	"slices"
)

// The families of alternative rules.
var families = []string{"streak", "z-score", "previous window", "fixed window"}

// alternative is a simpler rule to compare with. It pages when its statistic, computed at an
// interval, is over its threshold.
type alternative struct {
	family, name string
	every        int
	statistic    func(minute int) float64
	// peaks has the statistic's highest value in each healthy year.
	peaks     []float64
	threshold float64
}

// mean returns the mean of the window that ends at a minute, or NaN if it has too few results.
func (t *trace) mean(end, length int, least float64) float64 {
	if end < length || t.count[end]-t.count[end-length] < least {
		return math.NaN()
	}
	return (t.sum[end] - t.sum[end-length]) / (t.count[end] - t.count[end-length])
}

// zScore compares a day with the 14 before it.
func (t *trace) zScore(end int, minChange float64) float64 {
	var days, sum, squares float64
	for back := 1; back <= 14; back++ {
		if mean := t.mean(end-back*day, day, 1); !math.IsNaN(mean) {
			days, sum, squares = days+1, sum+mean, squares+mean*mean
		}
	}
	if drop := sum/days - t.mean(end, day, 1); drop >= minChange {
		return drop / math.Sqrt(max(1e-12, (squares-sum*sum/days)/(days-1)))
	}
	return 0
}

// alternativesOn returns every form of every family that suits the trace's stream.
func alternativesOn(t *trace, s *stream) []*alternative {
	alternatives := []*alternative{
		{family: families[0], every: 1, statistic: func(end int) float64 { return float64(t.streak[end-1]) }},
		{family: families[1], every: day, statistic: func(end int) float64 { return t.zScore(end, 0) }},
		{family: families[1], every: day, statistic: func(end int) float64 { return t.zScore(end, 0.05-1e-9) }},
	}
	for _, length := range []int{5, 15, 60, 180, 360, 720, day, 2 * day, 4 * day, 7 * day, 14 * day, 28 * day} {
		usual := float64(s.perDay) * float64(length) / day
		if usual < 8 || s.kind == nightly && length < day {
			continue
		}
		name, every, least := lengthName(length), max(1, length/60), usual/3
		alternatives = append(alternatives,
			&alternative{family: families[2], name: name, every: every, statistic: func(end int) float64 {
				return t.mean(end-length, length, least) - t.mean(end, length, least)
			}},
			&alternative{family: families[3], name: name, every: every, statistic: func(end int) float64 {
				return t.sum[warm]/t.count[warm] - t.mean(end, length, least)
			}})
	}
	return alternatives
}

func lengthName(minutes int) string {
	switch {
	case minutes >= day:
		return fmt.Sprint(minutes/day, "d")
	case minutes >= 60:
		return fmt.Sprint(minutes/60, "h")
	}
	return fmt.Sprint(minutes, "m")
}

// watchYear notes the highest statistic of the healthy year after the warm-up.
func (r *alternative) watchYear() {
	peak := math.Inf(-1)
	for end := r.after(warm); end <= warm+year; end += r.every {
		if value := r.statistic(end); value > peak { // false for NaN
			peak = value
		}
	}
	r.peaks = append(r.peaks, peak)
}

// tune sets the threshold, in hindsight, so that the given share of healthy years has a page.
func (r *alternative) tune(share float64) { r.threshold = quantile(r.peaks, 1-share) + 1e-9 }

func (r *alternative) after(minute int) int { return (minute/r.every + 1) * r.every }

// delay returns how many results come between the onset and the page, or infinity if there is none.
func (r *alternative) delay(t *trace, onset, horizon int) float64 {
	for end := r.after(onset); end <= horizon; end += r.every {
		if r.statistic(end) > r.threshold && t.count[end] > t.count[onset] {
			return t.count[end] - t.count[onset]
		}
	}
	return math.Inf(1)
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[min(len(values)-1, int(q*float64(len(values))))]
}
