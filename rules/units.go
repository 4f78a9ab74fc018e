package rules

import (
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules/words"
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
		return words.Rounded(100*n.Value, digits) + "%"
	case u == Seconds:
		return words.Rounded(n.Value, digits) + "s"
	case u == Dollars:
		return "$" + words.Rounded(n.Value, digits)
	case u == Period:
		return words.Duration(time.Duration(n.Value * float64(time.Second)))
	}
	return words.Rounded(n.Value, digits)
}

// formatPair writes a value and its limit with enough digits to tell them apart.
func (u Unit) formatPair(value, limit result.Number) (string, string) {
	digits := 3
	for digits < 10 && u.format(value, digits) == u.format(limit, digits) && !Equal.Holds(value.Value, limit.Value) {
		digits++
	}
	return u.format(value, digits), u.format(limit, digits)
}
