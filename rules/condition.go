package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules/words"
)

// ValueMeasure is the name of a number that comes from another system, and so has no known unit.
const ValueMeasure = "value"

// Condition is MEASURE[(check)] OP LIMIT.
type Condition struct {
	Text    string // as written
	Name    string // the measure with its check: score(tone)
	Measure series.Measure
	Check   string
	Op      Op
	// The limit is Baseline*Factor + Offset; with no baseline, just Offset.
	Baseline       Origin // Fixed, Pinned or PreviousRun
	Factor, Offset float64
}

var (
	conditionPattern = regexp.MustCompile(`^\s*(\w+)\s*(?:\((.*)\))?\s*([<>=!]+)\s*(\S.*?)\s*$`)
	limitPattern     = regexp.MustCompile(`^(-?[\d.]+[eE][+-]\d+|-?[^\s*+-]+)\s*(?:([*+-])\s*(\S+))?$`)
)

// ParseCondition reads a condition on one of the given measures.
func ParseCondition(text string, measures []string) (Condition, error) {
	parts := conditionPattern.FindStringSubmatch(text)
	if parts == nil {
		return Condition{}, errors.New("is not a condition; write it like `score < 0.8` or `pass_rate < previous - 0.05`")
	}
	c := Condition{Text: strings.TrimSpace(text), Name: parts[1], Check: strings.Trim(strings.TrimSpace(parts[2]), `"'`)}
	if !slices.Contains(measures, c.Name) {
		return c, fmt.Errorf("has the unknown measure %s; did you mean %q?", usertext.Quote(c.Name), usertext.Nearest(c.Name, measures))
	}
	c.Measure, _ = series.ParseMeasure(c.Name)
	if c.Check != "" {
		c.Name += "(" + c.Check + ")"
	}
	op := slices.Index(opNames, parts[3])
	if op < 0 {
		return c, fmt.Errorf("has the unknown operator %s; write %s", parts[3], words.List(opNames, "or"))
	}
	c.Op = Op(op)
	return c, c.parseLimit(parts[4])
}

func (c *Condition) parseLimit(text string) error {
	parts := limitPattern.FindStringSubmatch(text)
	if parts == nil {
		return errors.New("has no valid limit; write a number, pinned or previous, then at most one of + X, - X or * X; several conditions go in a list")
	}
	c.Factor = 1
	switch parts[1] {
	case "pinned":
		c.Baseline = Pinned
	case "previous":
		c.Baseline = PreviousRun
	default:
		q, err := c.quantity(parts[1])
		if err != nil {
			return err
		}
		c.Offset = q.value
	}
	if parts[2] == "" {
		return nil
	}
	q, err := c.quantity(parts[3])
	switch {
	case err != nil:
		return err
	case parts[2] == "*" && q.timed:
		return errors.New("multiplies by a duration; multiply by a plain number")
	case parts[2] == "*":
		c.Factor, c.Offset = q.value, c.Offset*q.value
	case q.percent:
		share := map[string]float64{"+": 1 + q.value, "-": 1 - q.value}[parts[2]]
		return fmt.Errorf("is ambiguous: for points write `%s %.10g`, for a share of the baseline `* %.10g`", parts[2], q.value, share)
	case parts[2] == "+":
		c.Offset += q.value
	default:
		c.Offset -= q.value
	}
	return nil
}

func (c *Condition) quantity(text string) (quantity, error) {
	q, ok := parseQuantity(text)
	switch {
	case !ok && !strings.ContainsAny(text, "0123456789"):
		return q, fmt.Errorf("has the unknown limit %s; did you mean %q?", usertext.Quote(text), usertext.Nearest(text, []string{"pinned", "previous"}))
	case !ok:
		return q, fmt.Errorf("has %s for a number; write it like 0.8, 80%% or 5s", usertext.Quote(text))
	case q.timed && !c.Measure.IsLatency() && c.Name != ValueMeasure:
		return q, fmt.Errorf("compares %s with a duration; write a plain number", c.Measure)
	}
	return q, nil
}

// Ranking says which results are the worst for the condition.
func (c *Condition) Ranking() series.Ranking {
	return series.Ranking{Measure: c.Measure, High: c.Op.High()}
}

// UsesPrevious reports whether the condition may compare with the run or window before.
func (c *Condition) UsesPrevious() bool { return c.Baseline == PreviousRun || c.Measure.IsPaired() }

// UsesPin reports whether the condition may compare with the pinned run.
func (c *Condition) UsesPin() bool { return c.Baseline == Pinned || c.Measure.IsPaired() }
