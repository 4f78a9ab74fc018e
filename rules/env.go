package rules

import (
	"fmt"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Env is what rules may know of their project. The engine keeps it up to date.
type Env struct {
	// Now is the time of the journal entry that is being applied.
	Now   result.Time
	Today series.Day
	// Minute is the last minute whose scheduled evaluations were made.
	Minute result.Time
	// NewHour says, during a tick, that it is the first of its hour.
	NewHour  bool
	Downtime Downtime
	// Uploads numbers the requests with results, and CompletedRuns the runs, since the start or before.
	Uploads, CompletedRuns uint64

	// Format is the stored format whose meanings are on. Entries before format 2 must replay as they did.
	Format int

	Calendar series.Calendar
	Checks   series.Checks
	// SliceAdded says when each slice was added, on the uptime clock.
	SliceAdded map[string]result.Time

	Catalog Catalog
	Causes  *CauseTable
	Pins    PinCache

	dayCoverage map[scopeDay]overallCounts
	scratch     Evaluation
}

// Catalog is where rules look up what belongs to a scope.
type Catalog interface {
	// PinnedRun returns a scope's baseline and when it was pinned, or nil.
	PinnedRun(scope series.Scope) (*series.Run, result.Time)
	// OverallSeries returns a scope's series of the check "overall".
	OverallSeries(scope series.Scope) []*series.Series
	// CurrentPart returns a run's part under the key that its series has now.
	CurrentPart(part *series.Part) *series.Part
}

// Advance moves the clock to the time of the next entry. afterStart says that a process wrote it as its first.
func (e *Env) Advance(now result.Time, afterStart bool) {
	e.Downtime.note(e.Now, now, afterStart)
	e.SetTime(now)
}

// SetTime moves the clock like Advance, but never counts the gap as downtime.
func (e *Env) SetTime(now result.Time) {
	e.Now, e.Today, e.dayCoverage = now, e.Calendar.Day(now), nil
}

// Uptime is the time on a clock that stops during downtime.
func (e *Env) Uptime() result.Time { return e.Now.Add(-e.Downtime.Total) }

// NewEvaluation returns an empty evaluation, which is valid until the next call.
func (e *Env) NewEvaluation() *Evaluation {
	e.scratch.Reset()
	return &e.scratch
}

// ForReading returns a copy with caches of its own, since reads are concurrent.
func (e *Env) ForReading() *Env {
	reading := *e
	reading.Pins, reading.dayCoverage, reading.scratch = PinCache{}, nil, Evaluation{}
	return &reading
}

// FirstEvaluationDue says that a group will be evaluated at the next minute.
func (e *Env) FirstEvaluationDue() string {
	return fmt.Sprintf("its first step is due at %s", e.Minute.Add(time.Minute))
}
