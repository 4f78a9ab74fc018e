package when

import (
	"maps"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/words"
)

// Window says which spans of time a rule judges, and when.
type Window struct{ Over, Every, Delay time.Duration }

func (s *Spec) compileWindow(c *rules.Compiler, streak int) (w Window) {
	w.Over = c.Duration("over", s.Over, time.Minute, time.Minute, rules.MaxPeriod)
	unit, units := time.Minute, "minutes"
	if w.Over > rules.Day {
		unit, units = time.Hour, "hours, since the window is longer than 24h"
	}
	usualEvery := unit
	if streak > 1 { // windows that overlap would count one bad patch several times
		usualEvery = w.Over
	}
	w.Every = c.Duration("every", c.Every, usualEvery, time.Minute, rules.MaxPeriod)
	w.Delay = c.Duration("delay", s.Delay, time.Minute, 0, rules.MaxPeriod)
	switch {
	case w.Over%unit != 0:
		c.Failf("over", "must be whole %s", units)
	case w.Every%unit != 0:
		c.Failf("every", "must be whole %s", units)
	case w.Delay%time.Minute != 0:
		c.Failf("delay", "must be whole minutes")
	case w.Every > w.Over:
		c.Failf("every", "is longer than `over`, so some results would never be judged; make it %s or less", words.Duration(w.Over))
	}
	return w
}

// latestEnd returns the end of the latest window that is due.
func (w Window) latestEnd(now result.Time) result.Time { return now.Add(-w.Delay).Truncate(w.Every) }

// tooLate reports whether every window that holds t ends by the given time.
func (w Window) tooLate(t, judged result.Time) bool { return t.Add(w.Over).Truncate(w.Every) <= judged }

// bucketSize returns the longest bucket that no window's edge falls within: the greatest common divisor.
func (w Window) bucketSize() time.Duration {
	size := w.Over
	for rest := w.Every; rest > 0; {
		size, rest = rest, size%rest
	}
	return size
}

// shape says what one condition's window keeps, and of which check.
type shape struct {
	series.WindowShape
	check string
}

func (t *Trigger) shapeWindows() []shape {
	shapes := make([]shape, len(t.conditions))
	for i, c := range t.conditions {
		kept := series.WindowShape{Ranking: c.Ranking(), Over: t.Window.Over, Grain: t.Window.bucketSize(), Previous: c.UsesPrevious()}
		shapes[i] = shape{kept, c.Check}
	}
	return shapes
}

// keepsAlike reports whether two versions of a rule keep the same results in their windows.
func keepsAlike(a, b *rules.Rule) bool {
	sameShapes := func(a, b *rules.Rule) bool { return slices.Equal(triggerOf(a).shapes, triggerOf(b).shapes) }
	return a.SelectsLike(b) && sameShapes(a, b) && maps.EqualFunc(a.Overrides, b.Overrides, sameShapes)
}
