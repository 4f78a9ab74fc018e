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
	"github.com/qualm/qualm/rules/words"
)

// Limits on a rule's durations.
const (
	Day         = 24 * time.Hour
	MaxDuration = 366 * Day
	// MaxPeriod is the longest window, and the longest time between two evaluations.
	MaxPeriod = 30 * Day
)

// Compiler reads a rule's values and keeps the first mistake, so that the code
// that compiles a rule can go straight down its keys.
type Compiler struct {
	Rule string
	// Prefix holds the keys above those that are being read.
	Prefix []string
	Err    *Error

	// Every is the rule's own `every`, which more than one kind takes.
	Every Text
	// ByGiven says that the rule sets `by`.
	ByGiven bool
}

// Failf notes a mistake at a key. Dots divide the keys of a path.
func (c *Compiler) Failf(key, format string, args ...any) {
	if c.Err == nil {
		path := slices.Concat(c.Prefix, strings.FieldsFunc(key, func(r rune) bool { return r == '.' }))
		c.Err = &Error{Rule: c.Rule, Path: path, Problem: fmt.Sprintf(format, args...)}
	}
}

// Choice returns one of the allowed words. The first is the default.
func (c *Compiler) Choice(key string, text Text, allowed ...string) string {
	if text == "" {
		return allowed[0]
	}
	if !slices.Contains(allowed, string(text)) {
		c.Failf(key, "%s is unknown; write %s", usertext.Quote(string(text)), words.List(allowed, "or"))
	}
	return string(text)
}

// Count reads a whole number.
func (c *Compiler) Count(key string, text Text, unset, least, most int) int {
	if text == "" {
		return unset
	}
	n, err := strconv.Atoi(string(text))
	if err != nil || n < least || n > most {
		c.Failf(key, "%s is out of range; write a whole number from %d to %d", usertext.Quote(string(text)), least, most)
		return unset
	}
	return n
}

// Duration reads a duration as Prometheus writes them.
func (c *Compiler) Duration(key string, text Text, unset, least, most time.Duration) time.Duration {
	if text == "" {
		return unset
	}
	parsed, err := model.ParseDuration(string(text))
	switch d := time.Duration(parsed); {
	case err != nil:
		c.Failf(key, "%s is not a duration; write it like 90s, 15m, 1h30m or 7d", usertext.Quote(string(text)))
	case d < least || d > most:
		c.Failf(key, "%s is out of range; write from %s to %s", text, words.Duration(least), words.Duration(most))
	default:
		return d
	}
	return max(unset, least)
}

// Positive reads a number or a percentage of 0 or more.
func (c *Compiler) Positive(key string, text Text, unset float64) float64 {
	if text == "" {
		return unset
	}
	q, ok := parseQuantity(string(text))
	if !ok || q.value < 0 || q.timed {
		c.Failf(key, "%s is not a number of 0 or more; write it like 0.05 or 5%%", usertext.Quote(string(text)))
	}
	return q.value
}

// Quantity reads a number in any unit, if there is one.
func (c *Compiler) Quantity(key string, text Text) result.Number {
	if text == "" {
		return result.Number{}
	}
	q, ok := parseQuantity(string(text))
	if !ok {
		c.Failf(key, "%s is not a number; write it like 0.8, 80%% or 5s", usertext.Quote(string(text)))
	}
	return result.Some(q.value)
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

// Error says which key of a rule is wrong, and how to fix it.
type Error struct {
	Rule    string
	Path    []string // the key, below those that hold it
	Problem string
}

func (e *Error) Error() string {
	if len(e.Path) == 0 {
		return fmt.Sprintf("rule %q: %s", e.Rule, e.Problem)
	}
	return fmt.Sprintf("rule %q: %s: %s", e.Rule, strings.Join(e.Path, "."), e.Problem)
}
