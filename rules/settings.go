package rules

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// settings reads a rule's values and keeps the first mistake, so that the code
// that compiles a rule can go straight down its keys.
type settings struct {
	rule   string
	prefix []string
	err    *Error
}

// fail notes a mistake at a key; dots divide the keys of a path.
func (s *settings) fail(key, format string, args ...any) {
	if s.err == nil {
		path := slices.Concat(s.prefix, strings.FieldsFunc(key, func(r rune) bool { return r == '.' }))
		s.err = &Error{Rule: s.rule, Path: path, Problem: fmt.Sprintf(format, args...)}
	}
}

// choice returns one of the allowed words; the first is the default.
func (s *settings) choice(key string, text Text, allowed ...string) string {
	if text == "" {
		return allowed[0]
	}
	if !slices.Contains(allowed, string(text)) {
		s.fail(key, "%s is unknown; write %s", usertext.Quote(string(text)), list(allowed, "or"))
	}
	return string(text)
}

func (s *settings) count(key string, text Text, unset, least, most int) int {
	if text == "" {
		return unset
	}
	n, err := strconv.Atoi(string(text))
	if err != nil || n < least || n > most {
		s.fail(key, "%s is out of range; write a whole number from %d to %d", usertext.Quote(string(text)), least, most)
		return unset
	}
	return n
}

const (
	day         = 24 * time.Hour
	maxDuration = 366 * day
)

func (s *settings) duration(key string, text Text, unset, least, most time.Duration) time.Duration {
	if text == "" {
		return unset
	}
	parsed, err := model.ParseDuration(string(text))
	switch d := time.Duration(parsed); {
	case err != nil:
		s.fail(key, "%s is not a duration; write it like 90s, 15m, 1h30m or 7d", usertext.Quote(string(text)))
	case d < least || d > most:
		s.fail(key, "%s is out of range; write from %s to %s", text, span(least), span(most))
	default:
		return d
	}
	return max(unset, least)
}

func (s *settings) positive(key string, text Text, unset float64) float64 {
	if text == "" {
		return unset
	}
	q, ok := parseQuantity(string(text))
	if !ok || q.value < 0 || q.timed {
		s.fail(key, "%s is not a number of 0 or more; write it like 0.05 or 5%%", usertext.Quote(string(text)))
	}
	return q.value
}

// quantity is a number, and how it was written.
type quantity struct {
	value          float64
	percent, timed bool
}

// parseQuantity reads 0.8, 80%, $0.02 or 5s. A duration comes back in seconds.
func parseQuantity(text string) (quantity, bool) {
	digits, percent := strings.CutSuffix(strings.TrimPrefix(text, "$"), "%")
	if v, err := strconv.ParseFloat(strings.TrimSpace(digits), 64); err == nil {
		if percent {
			v /= 100
		}
		return quantity{value: v, percent: percent}, math.Abs(v) <= result.MaxNumber
	}
	d, err := time.ParseDuration(text)
	return quantity{value: d.Seconds(), timed: true}, err == nil
}

// span writes a duration as the configuration does.
func span(d time.Duration) string {
	if d > 2*day && d%day == 0 {
		return strconv.Itoa(int(d/day)) + "d"
	}
	if d >= day && d <= 2*day && d%time.Hour == 0 {
		return strconv.Itoa(int(d/time.Hour)) + "h"
	}
	return model.Duration(d.Round(time.Second)).String()
}

// list joins words as prose does: a, b and c.
func list(words []string, conjunction string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
	}
	return strings.Join(words, "")
}
