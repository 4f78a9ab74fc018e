package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
)

// events are in order of time.
type events []engine.Event

// wakes reports whether a severity is one that somebody is woken for.
func wakes(severity string) bool { return severity == "warning" || severity == "critical" }

func (es events) where(keep func(engine.Event) bool) (kept events) {
	for _, e := range es {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

// waking leaves out notes, and what becomes of them.
func (es events) waking() events {
	return es.where(func(e engine.Event) bool { return wakes(e.Severity) })
}

func (es events) of(kind engine.EventKind) events {
	return es.where(func(e engine.Event) bool { return e.Event == kind })
}

func (es events) pages() events { return es.waking().of(engine.Fired) }

func (es events) notes() events {
	return es.of(engine.Fired).where(func(e engine.Event) bool { return e.Severity == "info" })
}

func (es events) before(t result.Time) events {
	return es.where(func(e engine.Event) bool { return e.Time < t })
}

func (es events) from(t result.Time) events {
	return es.where(func(e engine.Event) bool { return e.Time >= t })
}

// notices returns the first event of each notice.
func (es events) notices() events {
	seen := map[incident.ID]bool{}
	return es.where(func(e engine.Event) bool {
		first := !seen[e.Notice]
		seen[e.Notice] = true
		return first
	})
}

func (es events) rules() (names []string) {
	for _, e := range es {
		names = append(names, e.Rule)
	}
	return names
}

// delay returns the minutes from a time to the first event, which is infinite if there is none.
func (es events) delay(from result.Time) float64 {
	if len(es) == 0 {
		return math.Inf(1)
	}
	return es[0].Time.Sub(from).Minutes()
}

// outcome is what came of playing a script.
type outcome struct {
	events     events
	onset, fix result.Time
}

// pages returns those from the onset on.
func (o *outcome) pages() events { return o.events.pages().from(o.onset) }

// recoveries returns those of the pages from the onset on.
func (o *outcome) recoveries() events {
	pages := o.pages()
	return o.events.of(engine.Recovered).where(func(e engine.Event) bool {
		return slices.ContainsFunc(pages, func(page engine.Event) bool { return page.Incident == e.Incident })
	})
}

func (o *outcome) recoveredFalsely() bool { return len(o.recoveries().before(o.fix)) > 0 }

// recoveryDelay returns the minutes from the fix until the last page has recovered.
// That is infinite if one has not, and negative if all did so too soon.
func (o *outcome) recoveryDelay() float64 {
	recoveries := o.recoveries()
	if len(recoveries) == 0 || len(recoveries) < len(o.pages()) {
		return math.Inf(1)
	}
	return recoveries[len(recoveries)-1:].delay(o.fix)
}

// String lists the events, each with its days since the onset.
func (o *outcome) String() string {
	var text strings.Builder
	for _, e := range o.events {
		fmt.Fprintf(&text, "    %+8.3fd %-9s %-8s #%d/%d %s: %s\n",
			e.Time.Sub(o.onset).Minutes()/day, e.Event, e.Severity, e.Incident, e.Notice, e.Rule, e.Summary)
	}
	return text.String()
}

// duration words a number of minutes.
func duration(minutes float64) string {
	switch {
	case math.IsInf(minutes, 1):
		return "never"
	case minutes < 2*hour:
		return fmt.Sprintf("%.0f min", minutes)
	case minutes < day:
		return fmt.Sprintf("%.0f h", minutes/hour)
	}
	return fmt.Sprintf("%.1f d", minutes/day)
}
