package rules

import (
	"math"
	"strconv"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Unit says how a measure's numbers are written for people.
type Unit uint8

// The units. The numbers are stored, so new ones go last.
const (
	Plain Unit = iota
	Percent
	Seconds
	Dollars
	Period
)

// UnitOf returns the unit of a measure.
func UnitOf(m series.Measure) Unit {
	return [...]Unit{series.Plain: Plain, series.Percent: Percent, series.Seconds: Seconds, series.Dollars: Dollars}[m.Unit()]
}

// Format writes a number in the unit.
func (u Unit) Format(n result.Number) string { return u.format(n, 3) }

func (u Unit) format(n result.Number, digits int) string {
	switch {
	case !n.Valid:
		return ""
	case u == Percent:
		return rounded(100*n.Value, digits) + "%"
	case u == Seconds:
		return rounded(n.Value, digits) + "s"
	case u == Dollars:
		return "$" + rounded(n.Value, digits)
	case u == Period:
		return span(time.Duration(n.Value * float64(time.Second)))
	}
	return rounded(n.Value, digits)
}

// formatPair writes a value and its limit with enough digits to tell them apart.
func (u Unit) formatPair(value, limit result.Number) (string, string) {
	digits := 3
	for digits < 10 && u.format(value, digits) == u.format(limit, digits) && !Equal.Holds(value.Value, limit.Value) {
		digits++
	}
	return u.format(value, digits), u.format(limit, digits)
}

// rounded keeps so many significant digits, and all of those before the point.
func rounded(v float64, digits int) string {
	if math.Abs(v) >= math.Pow10(digits-1) {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	if math.Abs(v) < 1e-14 { // what is left of a subtraction, or a chance too small to matter
		return "0"
	}
	return strconv.FormatFloat(v, 'g', digits, 64)
}

func number(v float64) string { return rounded(v, 3) }

// plural writes a count with its noun.
func plural(count float64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return number(count) + " " + noun
}
