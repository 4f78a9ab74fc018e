package web

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// chart is a line over days or runs. Positions are percentages of the plot, from
// the left and from the top, so that it fits any width while its text keeps its size.
type chart struct {
	Title  string
	Unit   rules.Unit
	Points []point
	Levels []level
	Marks  []mark
	XTicks []tick

	// draw works these out.
	YTicks    []tick
	low, high float64
}

type point struct {
	X, Value float64
	Label    string
}

// level is a line across the chart. Its kind is baseline or limit.
type level struct {
	Kind, Label string
	Value       float64
}

// mark is a moment on the chart. Its kind is a severity, version or onset.
type mark struct {
	X                  float64
	Kind, Title, Label string
	Link               string
	// about is the measure that an incident's mark concerns.
	about series.Measure
}

type tick struct {
	At    float64
	Label string
}

// position returns where point i of some evenly spaced points lies.
func position(i, of int) float64 { return roundToTenth((float64(i) + 0.5) * 100 / float64(of)) }

func roundToTenth(v float64) float64 { return math.Round(v*10) / 10 }

const xTicks = 4

// addPoints adds the points that have a value, at evenly spaced positions.
func (c *chart) addPoints(places int, at func(i int) (label string, value result.Number)) {
	step := max(1, (places+xTicks-1)/xTicks)
	for i := range places {
		label, value := at(i)
		if value.Valid {
			c.Points = append(c.Points, point{position(i, places), value.Value, label})
		}
		if i%step == step/2 {
			c.XTicks = append(c.XTicks, tick{position(i, places), usertext.Cut(label, 14)})
		}
	}
}

func (c *chart) addLevel(kind, label string, value result.Number) {
	if value.Valid {
		c.Levels = append(c.Levels, level{kind, label + " " + c.Unit.Format(value), value.Value})
	}
}

// layout chooses the scale, and returns the chart, or nil if it has no point.
func (c *chart) layout() *chart {
	if len(c.Points) == 0 {
		return nil
	}
	low, high := c.extremes()
	for _, l := range c.Levels {
		low, high = min(low, l.Value), max(high, l.Value)
	}
	// The scale spans at least a fifth of the highest value, so that noise does not look like a change.
	margin := max(0, cmp.Or(math.Abs(high), 1)/5-(high-low)) / 2
	bottom, top := low-margin, high+margin
	if low >= 0 {
		bottom = max(0, bottom)
	}
	if c.Unit == rules.Percent && high <= 1 {
		top = min(1, top)
	}
	step := roundStep((top - bottom) / 3)
	first, last := math.Floor(bottom/step+1e-9), math.Ceil(top/step-1e-9)
	last = max(last, first+1) // values too small for any step
	c.low, c.high = first*step, last*step
	for i := first; i <= last; i++ {
		c.YTicks = append(c.YTicks, tick{c.Y(i * step), c.format(i * step)})
	}
	return c
}

// roundStep rounds a size up to 1, 2 or 5 times a power of ten.
func roundStep(size float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(max(size, 1e-12))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= size {
			return factor * power
		}
	}
	return 10 * power
}

func (c *chart) extremes() (low, high float64) {
	byValue := func(a, b point) int { return cmp.Compare(a.Value, b.Value) }
	return slices.MinFunc(c.Points, byValue).Value, slices.MaxFunc(c.Points, byValue).Value
}

func (c *chart) format(value float64) string { return c.Unit.Format(result.Some(value)) }

// Y returns where a value lies.
func (c *chart) Y(value float64) float64 {
	return roundToTenth(100 * (c.high - value) / (c.high - c.low))
}

// Line returns the path through the points.
func (c *chart) Line() string { return c.path("L", "") }

// Dots returns a path with a dot for each point, or for the last if they would crowd.
func (c *chart) Dots() string {
	few := *c
	if len(c.Points) > 45 {
		few.Points = c.Points[len(c.Points)-1:]
	}
	return few.path("M", "h0")
}

func (c *chart) path(between, after string) string {
	steps := make([]string, len(c.Points))
	for i, p := range c.Points {
		steps[i] = strconv.FormatFloat(p.X, 'f', -1, 64) + " " + strconv.FormatFloat(c.Y(p.Value), 'f', -1, 64) + after
	}
	return "M" + strings.Join(steps, between)
}

// Readings lists the points for the script that shows the one under the pointer.
func (c *chart) Readings() string {
	var lines strings.Builder
	for _, p := range c.Points {
		fmt.Fprintf(&lines, "%v\t%s\t%s\n", p.X, c.format(p.Value), strings.Join(strings.Fields(p.Label), " "))
	}
	return lines.String()
}

func (c *chart) Last() point    { return c.Points[len(c.Points)-1] }
func (c *chart) Latest() string { return c.format(c.Last().Value) }

// Summary says in words what the chart shows.
func (c *chart) Summary() string {
	first := c.Points[0]
	if len(c.Points) == 1 {
		return fmt.Sprintf("One point so far: %s (%s).", c.Latest(), first.Label)
	}
	low, high := c.extremes()
	return fmt.Sprintf("From %s (%s) to %s (%s); lowest %s, highest %s.",
		c.format(first.Value), first.Label, c.Latest(), c.Last().Label, c.format(low), c.format(high))
}

// sparkline returns the path of a small chart of some values, or nothing if none is valid.
func sparkline(values []result.Number) string {
	var c chart
	c.addPoints(len(values), func(i int) (string, result.Number) { return "", values[i] })
	if c.layout() == nil {
		return ""
	}
	return c.Line() + "h0"
}
