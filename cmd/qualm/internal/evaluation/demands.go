package main

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/qualm/qualm/bridge/engine"
)

// demand is one thing that must hold of an outcome, and the fault that it is if it does not.
type demand struct {
	fault string
	holds func(*outcome) bool
}

type demands []demand

// These two are demanded in every situation.
var (
	quietBefore = demand{"paged while healthy", func(o *outcome) bool { return len(o.events.pages().before(o.onset)) == 0 }}
	staysOpen   = demand{"recovered falsely", func(o *outcome) bool { return !o.recoveredFalsely() }}
)

var (
	noPage = demand{"paged", func(o *outcome) bool { return len(o.pages()) == 0 }}
	aPage  = demand{"no page", func(o *outcome) bool { return len(o.pages().before(o.fix)) > 0 }}
	// once allows several incidents, if they are announced as one.
	once     = demand{"several notices", func(o *outcome) bool { return len(o.pages().notices()) <= 1 }}
	recovers = demand{"no recovery", func(o *outcome) bool { return !math.IsInf(o.recoveryDelay(), 1) }}
)

// fault returns the first demand that does not hold, or "".
func (ds demands) fault(o *outcome) string {
	for _, d := range slices.Concat(demands{quietBefore}, ds, demands{staysOpen}) {
		if !d.holds(o) {
			return d.fault
		}
	}
	return ""
}

func within(minutes float64) demand {
	return demand{"late", func(o *outcome) bool { return o.pages().delay(o.onset) < minutes }}
}

// criticalWithin is also met by a warning that is repeated as critical.
func criticalWithin(minutes float64) demand {
	return demand{"not critical in time", func(o *outcome) bool {
		critical := o.events.from(o.onset).where(func(e engine.Event) bool {
			return e.Severity == "critical" && (e.Event == engine.Fired || e.Event == engine.Repeated)
		})
		return critical.delay(o.onset) < minutes
	}}
}

// repeatedBetween demands a repeat in a period, given in minutes since the onset.
func repeatedBetween(from, to float64) demand {
	return demand{"not repeated", func(o *outcome) bool {
		repeats := o.events.waking().of(engine.Repeated).from(o.onset.Add(time.Duration(from) * time.Minute))
		return repeats.delay(o.onset) < to
	}}
}

func naming(word string) demand {
	says := saying(word)
	return demand{"no page says " + word, func(o *outcome) bool { return slices.ContainsFunc(o.pages(), says) }}
}

func noteNaming(word string) demand { return note("no note says "+word, saying(word)) }

func note(fault string, right func(engine.Event) bool) demand {
	return demand{fault, func(o *outcome) bool { return slices.ContainsFunc(o.events.notes().from(o.onset), right) }}
}

// direction is a headline's own use of "up" and "down", which names no grade.
var direction = regexp.MustCompile(`\b(up|down) (from|to|by) \d`)

// saying tells whether a headline has a whole word.
func saying(word string) func(engine.Event) bool {
	whole := regexp.MustCompile(`(^|[^\w.])` + regexp.QuoteMeta(word) + `($|[^\w%])`)
	return func(e engine.Event) bool { return whole.MatchString(direction.ReplaceAllString(e.Summary, "0")) }
}

var percentage = regexp.MustCompile(`(\d+(?:\.\d+)?)%`)

// noteWithLevels allows 20 points either way, since an early note has few results to go by.
func noteWithLevels(levels ...float64) demand {
	return note("no note has the levels", stating(20, levels...))
}

func pageWithLevel(level float64) demand {
	return demand{"no page has the level", func(o *outcome) bool { return slices.ContainsFunc(o.pages(), stating(1, level)) }}
}

// stating tells whether a headline has a percentage near each level.
func stating(tolerance float64, levels ...float64) func(engine.Event) bool {
	return func(e engine.Event) bool {
		missing := slices.Clone(levels)
		for _, match := range percentage.FindAllStringSubmatch(e.Summary, -1) {
			said := must(strconv.ParseFloat(match[1], 64))
			missing = slices.DeleteFunc(missing, func(level float64) bool { return math.Abs(level-said) <= tolerance })
		}
		return len(missing) == 0
	}
}
