package main

import (
	"slices"
	"testing"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
)

func TestDemandsTellRightOutcomesFromWrongOnes(t *testing.T) {
	const onset, fix = 1000, 2000
	event := func(minute int, kind engine.EventKind, severity string, id incident.ID, summary string) engine.Event {
		return engine.Event{Time: at(minute), Event: kind, Severity: severity, Incident: id, Notice: id, Summary: summary}
	}
	page := func(summary string) engine.Event { return event(onset+10, engine.Fired, "warning", 1, summary) }
	info := func(summary string) engine.Event { return event(onset, engine.Fired, "info", 2, summary) }
	recovery := func(minute int) engine.Event { return event(minute, engine.Recovered, "warning", 1, "") }
	worse, second := event(onset+70, engine.Repeated, "critical", 1, ""), event(onset+20, engine.Fired, "warning", 3, "")
	joined := second
	joined.Notice = 1
	for i, c := range []struct {
		demand demand
		events events
		fault  string
	}{
		{noPage, events{info("")}, ""},
		{noPage, events{page("")}, "paged"},
		{noPage, events{event(onset-1, engine.Fired, "critical", 1, "")}, "paged while healthy"},
		{aPage, events{event(fix, engine.Fired, "warning", 1, "")}, "no page"},
		{aPage, events{page(""), recovery(fix - 1)}, "recovered falsely"},
		{recovers, events{page(""), recovery(fix)}, ""},
		{recovers, events{page(""), joined, recovery(fix)}, "no recovery"},
		{once, events{page(""), joined}, ""},
		{once, events{page(""), second}, "several notices"},
		{within(10), events{page("")}, "late"},
		{criticalWithin(71), events{page(""), worse}, ""},
		{criticalWithin(hour), events{page(""), worse}, "not critical in time"},
		{repeatedBetween(70, 71), events{page(""), worse}, ""},
		{repeatedBetween(71, day), events{page(""), worse}, "not repeated"},
		{naming("tenant-3"), events{page(`bot: tenant="tenant-3" fell`)}, ""},
		{naming("tenant-3"), events{page("bot: tenant-31 fell")}, "no page says tenant-3"},
		{naming("down"), events{page("the share of down is 80%, up from 10%")}, ""},
		{naming("down"), events{page("the share of up is 20%, down from 90%")}, "no page says down"},
		{noteNaming("50"), events{info("50 cases are missing")}, ""},
		{noteNaming("50"), events{info("pass_rate is 50%")}, "no note says 50"},
		{noteWithLevels(90, 30), events{info("j2 passes 34.5%, and j1 passed 89%")}, ""},
		{noteWithLevels(90, 30), events{info("j2 passes 34.5%")}, "no note has the levels"},
		{pageWithLevel(84), events{page("0%, down from 84.4%")}, ""},
		{pageWithLevel(84), events{page("0%, down from 59%")}, "no page has the level"},
	} {
		if fault := (demands{c.demand}).fault(&outcome{events: c.events, onset: at(onset), fix: at(fix)}); fault != c.fault {
			t.Errorf("row %d: the fault is %q, not %q", i, fault, c.fault)
		}
	}
}

func TestEachSituationToFixExists(t *testing.T) {
	for _, name := range laterFixed {
		if !slices.ContainsFunc(situations(), func(s situation) bool { return s.name == name+"-fixed" }) {
			t.Errorf("there is no situation %q", name)
		}
	}
}
