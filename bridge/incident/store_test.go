package incident

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

var epoch = result.At(time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC))

// newStore returns a store that has somebody to notify, at its first entry.
func newStore() *Store {
	s := &Store{}
	s.Init()
	s.Configure(true, nil)
	s.Begin(1, epoch)
	return s
}

// nextEntry begins another journal entry, some time after the last.
func nextEntry(s *Store, after time.Duration) { s.Begin(s.entry+1, s.now.Add(after)) }

func fire(s *Store, rule, subject, env string) *Incident {
	in := &Incident{Rule: rule, Severity: "warning"}
	in.Group.Set("subject", subject)
	in.Group.Set("env", env)
	s.Open(in, Automated)
	return in
}

func TestWhichIncidentsShareANotice(t *testing.T) {
	for _, c := range []struct {
		name               string
		rule, subject, env string
		after              time.Duration // 0 is the same entry
		between            func(s *Store, first *Incident)
		joins              bool
	}{
		{"the same rule and env at the end of the hour", "A", "other", "prod", time.Hour, nil, true},
		{"the same rule and env after the hour", "A", "other", "prod", time.Hour + time.Second, nil, false},
		{"another env", "A", "other", "dev", time.Minute, nil, false},
		{"the same subject in the same entry", "B", "bot", "prod", 0, nil, true},
		{"the same subject in a later entry", "B", "bot", "prod", time.Second, nil, false},
		{"another subject and rule in the same entry", "B", "other", "prod", 0, nil, false},
		{"the first is resolved", "A", "other", "prod", time.Minute, func(s *Store, in *Incident) { s.Resolve(in, Recovered, Automated, "") }, false},
		{"notices were closed", "A", "other", "prod", time.Minute, func(s *Store, _ *Incident) { s.CloseNotices() }, false},
		{"the rule was renamed", "B", "other", "prod", time.Minute, func(s *Store, in *Incident) { s.RenameRule(in, "B") }, true},
		{"the store was restored", "A", "other", "prod", time.Minute, func(s *Store, _ *Incident) { s.Init() }, true},
	} {
		s := newStore()
		s.Origin = Origin{"here", "first"}
		first := fire(s, "A", "bot", "prod")
		s.Origin.Epoch = "second"
		if c.between != nil {
			c.between(s, first)
		}
		if c.after > 0 {
			nextEntry(s, c.after)
		}
		second := fire(s, c.rule, c.subject, c.env)
		wantNotice, wantOrigin := second.ID, s.Origin
		if c.joins {
			wantNotice, wantOrigin = first.ID, first.Origin
		}
		if second.Notice != wantNotice || second.Origin != wantOrigin {
			t.Errorf("%s: got notice %s of %s, want %s of %s", c.name, second.Notice, second.Origin, wantNotice, wantOrigin)
		}
	}
}

func TestIncidentsOpenedByHandHaveTheirOwnNotices(t *testing.T) {
	s := newStore()
	s.OpenByHand(&Opening{Title: "One"})
	nextEntry(s, time.Minute)
	if id := s.OpenByHand(&Opening{Title: "Two"}); s.ByID[id].Notice != id {
		t.Errorf("incident %s joined notice %s", id, s.ByID[id].Notice)
	}
}

func TestRepeatsAreOneAnEntryAndTheLatestStay(t *testing.T) {
	s := newStore()
	in := fire(s, "A", "bot", "")
	for range maxRepeats + 2 {
		nextEntry(s, time.Minute)
		s.Repeat(in)
		s.Repeat(in)
	}
	s.Receive(Receipt{Alert: "1-repeat-6", Stage: Paged})
	var entries []uint64
	for _, r := range in.Repeats {
		entries = append(entries, r.Entry)
	}
	if want := []uint64{4, 5, 7, 8}; !slices.Equal(entries, want) {
		t.Errorf("the repeats of entries %v are still to be sent, want %v", entries, want)
	}
	if in.Paged {
		t.Error("a repeat's receipt was taken for the incident's")
	}
	s.Resolve(in, Recovered, Automated, "")
	if len(in.Repeats) > 0 {
		t.Errorf("a resolved incident still repeats: %v", in.Repeats)
	}
}

func TestAnIncidentStaysUntilItsEndIsDelivered(t *testing.T) {
	for _, c := range []struct {
		name     string
		resolved bool
		stage    Stage
		stays    bool
	}{
		{"open and paged", false, Paged, true},
		{"open, with a stray receipt for its end", false, Closed, true},
		{"resolved and paged", true, Paged, true},
		{"resolved and closed", true, Closed, false},
	} {
		s := newStore()
		in := fire(s, "A", "bot", "")
		if c.resolved {
			s.Resolve(in, Recovered, Automated, "")
		}
		s.Receive(Receipt{Alert: "1", Stage: c.stage, Fingerprint: s.ReferenceOfAlert("1")})
		if stays := s.ByID[1] != nil; stays != c.stays || stays && !in.Paged {
			t.Errorf("%s: stays is %t, and paged %t", c.name, stays, in.Paged)
		}
	}
}

func TestWithNobodyToNotifyNothingWaitsForAReceipt(t *testing.T) {
	s := newStore()
	before, after, open := fire(s, "A", "a", ""), fire(s, "A", "b", ""), fire(s, "A", "c", "")
	test := &Announcement{Labels: result.Labels{{Name: "kind", Value: "test"}}}
	s.Resolve(before, Recovered, Automated, "")
	s.Repeat(open)
	s.Announce(test)

	s.Configure(false, nil)
	nextEntry(s, time.Minute)
	s.Resolve(after, Recovered, Automated, "")
	s.Announce(test)
	if len(s.ByID) != 1 || len(open.Repeats)+len(s.Messages)+len(s.Changes.Changed) > 0 {
		t.Errorf("left are %d incidents, repeats %v, messages %v and changes %v", len(s.ByID), open.Repeats, s.Messages, s.Changes.Changed)
	}
	if len(s.Changes.Resolved) != 1 || s.Resolved["warning"] != 2 || s.CountOpen("warning") != 1 {
		t.Errorf("%d go to the archive, %d are resolved and %d open", len(s.Changes.Resolved), s.Resolved["warning"], s.CountOpen("warning"))
	}
}

func TestADayHasOneDigestAndAReceiptEndsAMessage(t *testing.T) {
	s := newStore()
	for _, a := range []struct {
		kind string
		day  series.Day
	}{{"digest", 10}, {"digest", 10}, {"digest", 9}, {"", 11}, {"digest", 11}, {"test", 0}, {"digest", 12}} {
		announcement := &Announcement{Digest: a.day}
		announcement.Labels.Set("kind", a.kind)
		s.Announce(announcement)
		nextEntry(s, time.Minute)
	}
	s.Receive(Receipt{Alert: "digest-7", Stage: Paged, Fingerprint: s.ReferenceOfAlert("digest-7")})
	var ids []string
	for _, m := range s.Messages {
		ids = append(ids, m.ID)
	}
	if got := strings.Join(ids, " "); got != "digest-1 test-6" {
		t.Errorf("still to be sent: %s", got)
	}
}

func TestAReferenceFindsItsOwnIncidentOrNone(t *testing.T) {
	written := newStore()
	fire(written, "A", "bot", "")
	for _, c := range []struct {
		name        string
		fingerprint Fingerprint
		replayed    []string
		want        string
	}{
		{"the same number", written.Reference(1), []string{"bot", "other"}, "[bot]"},
		{"a later number", written.Reference(1), []string{"other", "bot"}, "[bot]"},
		{"it was not opened", written.Reference(1), []string{"other"}, "[]"},
		{"it never existed", written.Reference(2), []string{"bot"}, "[]"},
		{"format 1 has only the number", 0, []string{"other", "bot"}, "[other]"},
	} {
		s := newStore()
		for _, subject := range c.replayed {
			s.RenameRule(fire(s, "A", subject, ""), "Renamed")
		}
		s.Receive(Receipt{Alert: "1", Stage: Paged, Fingerprint: c.fingerprint})
		var paged []string
		for _, in := range s.All() {
			if in.Paged {
				paged = append(paged, in.Group.Get("subject"))
			}
		}
		if got := fmt.Sprint(paged); got != c.want {
			t.Errorf("%s: the receipt went to %s, want %s", c.name, got, c.want)
		}
	}
}
