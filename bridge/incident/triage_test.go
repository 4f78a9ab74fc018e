package incident

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/exporter/result"
)

func TestWhatActionsLeaveOnAnIncident(t *testing.T) {
	ack, assign := Action{Verb: Acknowledge, Author: "ada"}, Action{Verb: Assign, Person: "bo"}
	subscribe, unsubscribe := Action{Verb: Subscribe, Person: "bo"}, Action{Verb: Unsubscribe, Person: "bo"}
	for _, c := range []struct {
		actions []Action
		want    string // state, assignee, subscribers and timeline
	}{
		{[]Action{ack, ack, {Verb: Acknowledge, Author: "bo"}}, `acknowledged "" [] [acknowledged acknowledged]`},
		{[]Action{ack, {Verb: Acknowledge, Author: "ada", Text: "still on it"}}, `acknowledged "" [] [acknowledged commented]`},
		{[]Action{assign, assign}, `open "bo" [] [assigned]`},
		{[]Action{assign, {Verb: Assign, Text: "not mine"}}, `open "" [] [assigned assigned commented]`},
		{[]Action{subscribe, subscribe, {Verb: Subscribe, Person: "cy"}, unsubscribe, unsubscribe}, `open "" [cy] [subscribed subscribed unsubscribed]`},
		{[]Action{{Verb: Resolve, Text: "rolled back"}}, `resolved "" [] [resolved]`},
	} {
		s := newStore()
		in := fire(s, "A", "bot", "")
		for _, a := range c.actions {
			a.Incident = in.ID
			if _, err := s.Act(&a); err != nil {
				t.Fatal(err)
			}
		}
		var timeline []string
		for _, line := range in.Timeline[1:] {
			timeline = append(timeline, line.Action)
		}
		if got := fmt.Sprintf("%s %q %v %v", in.State, in.Assignee, in.Subscribers, timeline); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestActionsOnUnknownAndResolvedIncidentsAreRefused(t *testing.T) {
	s := newStore()
	s.Resolve(fire(s, "A", "archived", ""), Recovered, Automated, "")
	s.Receive(Receipt{Alert: "1", Stage: Closed})
	s.Resolve(fire(s, "A", "resolved", ""), Recovered, Automated, "")
	for id, want := range map[ID]refusal.Problem{0: refusal.NotFound, 1: refusal.Conflict, 2: refusal.Conflict, 3: refusal.NotFound} {
		if _, err := s.Act(&Action{Incident: id, Verb: Acknowledge}); err == nil || err.Problem != want {
			t.Errorf("incident %s: got %v, want problem %d", id, err, want)
		}
	}
}

func TestAFullTimelineCanStillBeResolved(t *testing.T) {
	s := newStore()
	in := fire(s, "A", "bot", "")
	for range 3 * maxTimeline {
		in.Clear(epoch, "")
	}
	comments := 0
	for range 3 * maxTimeline {
		if _, err := s.Act(&Action{Incident: 1, Verb: Comment, Author: "ada", Text: "hm"}); err == nil {
			comments++
		}
	}
	if comments != maxTimeline {
		t.Errorf("there was room for %d comments, want %d", comments, maxTimeline)
	}
	_, err := s.Act(&Action{Incident: 1, Verb: Resolve, Author: "ada", Text: "done"})
	if last := in.Timeline[len(in.Timeline)-1]; err != nil || last.Text != "done" || in.Resolution != ByOperator {
		t.Errorf("resolving gave %v, and the timeline ends in %+v", err, last)
	}
}

func TestBadActionsAndOpeningsSayWhatIsWrong(t *testing.T) {
	for want, input := range map[string]interface{ Validate() error }{
		`needs a "note"`:    &Action{Verb: Resolve, Text: " "},
		`needs a "text"`:    &Action{Verb: Comment},
		`"subscriber"`:      &Action{Verb: Unsubscribe},
		"over the limit":    &Action{Verb: Comment, Text: strings.Repeat("x", result.MaxText+1)},
		"a person's name":   &Action{Verb: Acknowledge, Author: Automated},
		"name one person":   &Action{Verb: Assign, Person: "ada,bo"},
		`needs a "summary"`: &Opening{Title: "two\nlines", Severity: "info"},
		"is unknown":        &Opening{Title: "Down", Severity: "dire"},
		"cannot go on":      &Opening{Title: "Down", Severity: "info", Labels: result.Labels{{Name: "notice", Value: "1"}}},
	} {
		if err := input.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
