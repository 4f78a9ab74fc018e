package engine

import (
	"time"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// tick settles runs, and once a minute takes the scheduled steps.
func (e *Engine) tick() {
	e.settle()
	minute, last := e.Now.Truncate(time.Minute), e.Minute
	if minute <= last {
		return
	}
	e.Minute = minute
	for _, w := range e.Watches {
		switch kind := w.rule.Kind; {
		case !w.Enabled:
		case kind == rules.KindWindow && w.FillBefore == 0:
			e.judgeSlot(w, w.Slot)
		case kind == rules.KindDrift:
			e.judgeDays(w.Groups)
		case kind == rules.KindRegression:
			e.judgeBatches(w)
		case kind == rules.KindAbsent:
			e.judgeSilences(w)
		case kind == rules.KindEvent:
			e.judgeQuiet(w)
		}
	}
	e.evictRuns(e.Now.Add(-residentFor))
	if minute.Truncate(time.Hour) > last {
		e.sweep(e.calendar.Day(last) != e.today)
	}
}

// sweep drops what retention no longer covers.
func (e *Engine) sweep(newDay bool) {
	oldest := e.Now.Add(-e.Settings.retention())
	e.IDs.age(e.Now, oldest)
	e.dropIdleSeries(oldest)
	for _, w := range e.Watches {
		for _, c := range w.Coverage {
			c.Window.Slide(&c.shape, w.Judged)
		}
	}
	if !newDay {
		return
	}
	e.expireRuns(oldest)
	days := max(int(e.Settings.retention()/(24*time.Hour)), series.BaselineDays)
	for _, w := range e.Watches {
		days = max(days, w.rule.Drift.Days)
	}
	for _, n := range e.Series {
		e.ageDays(n, e.today-series.Day(min(days, rules.MaxDriftDays)+1))
	}
}
