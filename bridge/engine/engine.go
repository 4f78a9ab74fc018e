// Package engine is the fold over a project's journal: it applies each entry to
// the series, the rules and the incidents.
//
// It reads no clock, disk, network or random source, and nothing that it does
// depends on the order of a map. The same entries therefore give the same state
// and the same output in the server, after a restart, and in every command that
// tries rules out. Apply, AdoptPin and Snapshot need the Engine to themselves. Its
// other methods write nothing, not even a cache, and may run side by side.
package engine

import (
	"fmt"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// Engine holds one project's state.
type Engine struct {
	state

	// Derived from the state.
	calendar series.Calendar
	today    series.Day
	bySeries map[string]*node
	byScope  map[series.Scope]*scope
	families map[family]*kinship
	byRule   map[string]*watch
	byRun    map[RunKey]*Run
	runLoad  runLoad
	// reviewing says that some rule compares people's verdicts with judges'.
	reviewing bool
	// daysJudged changes whenever a drift group is judged; see wakeDrift.
	daysJudged uint64
	// covered is what overallResultsOn has counted during this entry.
	covered map[scopeDay]overallCounts
	// pinShares is emptied by wakeAll.
	pinShares pinShares
	// snapshotSize is that of the last one.
	snapshotSize int

	out *Output
	// Scratch space, which spares allocations on the way of each result.
	key    []byte
	stage  stage
	step   rules.Step
	sample rules.Sample
	days   rules.Days
}

// state is what a snapshot holds. The lists that CBOR leaves out are written after it.
type state struct {
	Seq      uint64
	Now      result.Time
	Minute   result.Time // the last one whose scheduled steps were taken
	Downtime downtime

	Settings Settings
	// Own are the rules made through the API; Switches, those turned on or off through it.
	Own      []rules.Spec
	Switches map[string]ruleSwitch
	// Sliced says when each slice was added, on the uptime clock.
	Sliced map[string]result.Time

	Series  []*node `cbor:"-"`
	Scopes  []*scope
	Watches []*watch
	IDs     idSet
	Reviews reviews
	Book    incident.Book

	// Runs are open or lately completed. The others are in the archive, and known by their hash.
	Runs        []*Run `cbor:"-"`
	Archived    map[series.ID]RunRef
	Completions uint64
	NextSettle  result.Time // no open run is due before this

	// Public holds the drift days of each public subject, since it became so.
	Public map[string][]DriftDay
	// Digested is the last day whose digest has been dealt with.
	Digested series.Day
	Counters Counters

	Monitoring monitoring
	Sources    map[string]Source

	// Format is the stored format whose meanings are on; zero is format 1.
	Format int `cbor:",omitempty"`
	// Restore names the last restore that the counters were reset for.
	Restore string        `cbor:",omitempty"`
	Configs configHistory `cbor:",omitzero"`
}

// Counters count what a project has been sent.
type Counters struct {
	Accepted, Duplicates, History uint64
	LeftOut                       uint64 `cbor:",omitempty"`
}

// New returns the engine of an empty journal.
func New() *Engine {
	e := &Engine{}
	e.index()
	return e
}

// index builds all that derives from the state.
func (e *Engine) index() {
	if e.Switches == nil {
		e.Switches = map[string]ruleSwitch{}
	}
	if e.Archived == nil {
		e.Archived = map[series.ID]RunRef{}
	}
	e.calendar, e.daysJudged = e.Settings.calendar(), 1
	e.today = e.calendar.Day(e.Now)
	e.pinShares = pinShares{}
	e.Book.Init()
	e.indexSeries()
	e.indexRuns()
}

// Apply folds one entry into the state. seq and now are its place in the journal.
func (e *Engine) Apply(seq uint64, now result.Time, entry *Entry) *Output {
	out := &Output{}
	e.out, e.covered = out, nil
	e.Downtime.advance(e.Now, now, entry.Started)
	e.Seq, e.Now, e.today = seq, now, e.calendar.Day(now)
	e.revive(entry.Runs)
	if entry.Term != nil {
		e.beginTerm(entry.Term)
	}
	switch {
	case entry.Progress != nil:
		out.Err = e.progress(entry.Progress, entry.Upload)
	case entry.Poll != nil:
		e.poll(entry.Poll)
	case entry.Monitor != nil:
		out.Err = e.changeMonitor(entry.Monitor)
	case entry.Upload != nil:
		out.Err = e.upload(entry.Upload)
	case entry.Tick:
		e.tick()
	case entry.Settings != nil:
		e.configure(entry.Settings, entry.Age)
	case entry.Rule != nil:
		out.Err = e.changeRule(entry.Rule)
	case entry.Pin != nil:
		out.Err = e.pin(entry.Pin)
	case entry.Action != nil:
		out.Err = e.act(entry.Action)
	case entry.Open != nil:
		e.openByHand(entry.Open)
	case entry.Notice != nil:
		e.announce(entry.Notice)
	case entry.Answer != nil:
		e.answer(entry.Answer)
	case entry.Fill != nil:
		e.fill(entry.Fill)
	}
	for _, receipt := range entry.Receipts {
		e.Book.Receive(receipt)
	}
	e.out = nil
	return out
}

// Position returns the place of the last entry that was applied.
func (e *Engine) Position() (seq uint64, now result.Time) { return e.Seq, e.Now }

// NextTick returns when a tick is due: at the next whole minute, or when an open run settles.
func (e *Engine) NextTick() result.Time {
	next := e.Minute.Add(time.Minute)
	if e.NextSettle != 0 {
		next = min(next, e.NextSettle.Add(e.Downtime.Total))
	}
	return next
}

// Problem is the kind of a refusal.
type Problem uint8

// The problems.
const (
	Invalid   Problem = iota // the entry makes no sense
	NotFound                 // what it names does not exist
	Conflict                 // the state does not allow it
	Forbidden                // its author may not do that
	TooMany                  // a limit has been reached
	// NeedsRuns asks for the entry again, with runs from the archive attached.
	NeedsRuns
)

// Refusal is the engine's answer to an entry that changed nothing.
type Refusal struct {
	Problem    Problem
	Message    string
	RetryAfter time.Duration
	Runs       []RunRef
}

func (r *Refusal) Error() string { return r.Message }

func refuse(problem Problem, format string, args ...any) *Refusal {
	return &Refusal{Problem: problem, Message: fmt.Sprintf(format, args...)}
}
