package engine

import (
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// NextTick returns when a tick is due: at the next whole minute, or when an open run completes by itself.
func (e *Engine) NextTick() result.Time {
	next := e.env.Minute.Add(time.Minute)
	if due := e.Runs.NextDue; due != 0 {
		next = min(next, due.Add(e.env.Downtime.Total))
	}
	return next
}

// tick completes the runs that are due, and once a minute makes the scheduled evaluations.
func (e *Engine) tick() {
	e.ingester.complete(e.Runs.TakeDue(e.env.Uptime()))
	minute, last := e.env.Now.Truncate(time.Minute), e.env.Minute
	if minute <= last {
		return
	}
	e.env.Minute, e.env.NewHour = minute, minute.Truncate(time.Hour) > last
	e.Rules.endHolds()
	if e.Monitors.EndHolds(e.env.Now) {
		e.out.Reconfigured = true
	}
	e.Incidents.ExpireNotes()
	for _, r := range e.Rules.all {
		if r.Enabled {
			r.Evaluator.Tick()
		}
	}
	e.Runs.EvictIdle(e.env.Now)
	if e.env.NewHour {
		e.applyRetention(e.env.Calendar.Day(last) != e.env.Today)
	}
}

// applyRetention drops what retention no longer covers.
func (e *Engine) applyRetention(newDay bool) {
	oldest := e.retainedSince()
	e.ingester.ids.Expire(e.env.Now, oldest)
	if e.Series.dropIdle(oldest) {
		e.Rules.relinkAll()
	}
	if !newDay {
		return
	}
	e.Runs.Expire(oldest)
	days := max(int(e.Settings.retention()/rules.Day), series.BaselineDays)
	days = min(days, maxDaysInMemory)
	for _, r := range e.Rules.all {
		days = max(days, r.Rule.Needs.Days)
	}
	for _, s := range e.Series.all {
		e.Series.ageDays(s, e.env.Today-series.Day(days+1))
	}
}
