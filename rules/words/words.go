// Package words writes numbers, durations and lists for the sentences of rules.
package words

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

const day = 24 * time.Hour

// Duration writes a duration as the configuration does.
func Duration(d time.Duration) string {
	if d > 2*day && d%day == 0 {
		return strconv.Itoa(int(d/day)) + "d"
	}
	if d >= day && d <= 2*day && d%time.Hour == 0 {
		return strconv.Itoa(int(d/time.Hour)) + "h"
	}
	return model.Duration(d.Round(time.Second)).String()
}

// List joins items as prose does: a, b and c.
func List(items []string, conjunction string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
	}
	return strings.Join(items, "")
}

// Rounded keeps so many significant digits, and all of those before the point.
func Rounded(v float64, digits int) string {
	if math.Abs(v) >= math.Pow10(digits-1) {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	if math.Abs(v) < 1e-14 { // a rounding error, or a chance too small to matter
		return "0"
	}
	return strconv.FormatFloat(v, 'g', digits, 64)
}

// Number writes a number with three significant digits.
func Number(v float64) string { return Rounded(v, 3) }

// Plural writes a count with its noun.
func Plural(count float64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return Number(count) + " " + noun
}
