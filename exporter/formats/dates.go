package formats

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// dateOrder is the set of orders seen in a column of dates such as 25/03/2026.
type dateOrder uint8

const (
	dayFirst dateOrder = 1 << iota
	monthFirst
)

// leadingPair returns the first two numbers of a date whose year comes last.
func leadingPair(cell string) (first, second int, ok bool) {
	if len(cell) < len("1/1/26") || cell[0] > '9' {
		return 0, 0, false
	}
	end := strings.IndexAny(cell[:3], "/-")
	if end < 1 {
		return 0, 0, false
	}
	middle, _, found := strings.Cut(cell[end+1:], cell[end:end+1])
	first, err1 := strconv.Atoi(cell[:end])
	second, err2 := strconv.Atoi(middle)
	return first, second, found && err1 == nil && err2 == nil
}

func orderOf(cell string) dateOrder {
	switch first, second, ok := leadingPair(cell); {
	case ok && first > 12:
		return dayFirst
	case ok && second > 12:
		return monthFirst
	}
	return 0
}

// dateStyle reads the times of one column or field.
type dateStyle struct {
	order  dateOrder
	layout string // the last one that matched
}

var (
	plainDays   = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06", "20060102", "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Mon 2 Jan 2006", "Monday January 2 2006"}
	daysFirst   = []string{"2/1/2006", "2-1-2006", "2/1/06"}
	monthsFirst = []string{"1/2/2006", "1-2-2006", "1/2/06"}
	clocks      = []string{"", " 15:04:05", " 15:04", " 3:04:05 PM", " 3:04 PM"}
	// UTC and GMT are the only zone abbreviations accepted. Others are ambiguous: CST names three zones.
	zones = []string{"", " UTC", " GMT", "Z07:00", " Z07:00", " Z0700"}
)

func (s *dateStyle) parse(cell string) (result.Time, error) {
	if len(cell) != len("20060102") && looksNumeric(cell) {
		if n, err := strconv.ParseFloat(cell, 64); err == nil {
			return numericTime(n)
		}
	}
	if s.layout == "" && len(cell) > len("20060102") {
		if t, err := result.ParseTime(cell); err == nil {
			return t, nil
		}
	}
	days := plainDays
	if first, second, ok := leadingPair(cell); ok {
		days = daysFirst
		if s.order == monthFirst {
			days = monthsFirst
		} else if s.order != dayFirst && first != second {
			return 0, fmt.Errorf("%s may have the day or the month first, and the other dates do not settle it; write it like 2026-01-31", usertext.Quote(cell))
		}
	}
	words := strings.Fields(strings.ToUpper(strings.ReplaceAll(cell, ",", " ")))
	if t, ok := s.try(strings.Join(words, " "), days); ok {
		return t, nil
	}
	if t, err := result.ParseTime(cell); err == nil && !looksNumeric(cell) {
		return t, nil
	}
	return 0, fmt.Errorf("%s is not a time; write it like 2026-01-31 or 2026-01-31T08:00:00Z", usertext.Quote(cell))
}

func (s *dateStyle) try(text string, days []string) (result.Time, bool) {
	if t, err := time.Parse(s.layout, text); err == nil && s.layout != "" {
		return result.At(t), true
	}
	for _, day := range days {
		for _, clock := range clocks {
			for _, zone := range zones {
				if t, err := time.Parse(day+clock+zone, text); err == nil {
					s.layout = day + clock + zone
					return result.At(t), true
				}
			}
		}
	}
	return 0, false
}

// numericTime infers the unit from the magnitude, assuming a time in this century.
func numericTime(n float64) (result.Time, error) {
	const year2000, year2100, spreadsheet1970 = 946684800, 4102444800, 25569
	for _, seconds := range [...]float64{n, n / 1e3, n / 1e6, n / 1e9, math.Round((n - spreadsheet1970) * 86400)} {
		if seconds >= year2000 && seconds < year2100 {
			return result.UnixSeconds(seconds)
		}
	}
	return 0, fmt.Errorf("%g is not a date; if it is how long the case took, name the column latency", n)
}

func parseTime(text string) (result.Time, error) { return new(dateStyle).parse(text) }

var nameTime = regexp.MustCompile(`(\d{4})-?(\d\d)-?(\d\d)[T_](\d\d)-?(\d\d)-?(\d\d(?:\.\d+)?)`)

// timeInName returns the time that a tool wrote into a file's name, by the local clock.
func timeInName(name string) result.Time {
	m := nameTime.FindStringSubmatch(name)
	if m == nil {
		return 0
	}
	t, err := time.ParseInLocation("20060102150405", strings.Join(m[1:], ""), time.Local)
	if err != nil {
		return 0
	}
	return result.At(t)
}
