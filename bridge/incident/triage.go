package incident

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/qualm/qualm/exporter/result"
)

// Verb is what a person does to an incident.
type Verb string

// The verbs.
const (
	Acknowledge Verb = "ack"
	Assign      Verb = "assign"
	Subscribe   Verb = "subscribe"
	Unsubscribe Verb = "unsubscribe"
	Comment     Verb = "comment"
	Resolve     Verb = "resolve"
)

// Action is one thing that a person does to an incident. It is stored in the journal.
type Action struct {
	Incident ID `cbor:"Incident"`
	// Fingerprint is the incident's; see Store.Reference.
	Fingerprint Fingerprint `cbor:"Fingerprint,omitempty"`
	Verb        Verb        `cbor:"Verb"`
	Author      string      `cbor:"Author"`
	// Person is who is assigned or subscribed. Assigning nobody unassigns.
	Person string `cbor:"Person"`
	// Text is the comment or the note.
	Text  string `cbor:"Text"`
	Rearm bool   `cbor:"Rearm"`
}

// Known reports whether this version has the verb.
func (v Verb) Known() bool {
	return slices.Contains([]Verb{Acknowledge, Assign, Subscribe, Unsubscribe, Comment, Resolve}, v)
}

// ErrFull says that an incident can take no more comments, assignments or subscriptions.
var ErrFull = fmt.Errorf("the incident's timeline is at its limit of %d entries; it can still be resolved", 2*maxTimeline)

// Validate checks what needs no state.
func (a *Action) Validate() error {
	notInName := func(r rune) bool { return r == ',' || r == utf8.RuneError || unicode.IsControl(r) }
	switch blank := strings.TrimSpace(a.Text) == ""; {
	case a.Verb == Resolve && blank:
		return errors.New(`resolving needs a "note" that says what was done, for whoever meets this next`)
	case a.Verb == Comment && blank:
		return errors.New(`a comment needs a "text"`)
	case (a.Verb == Subscribe || a.Verb == Unsubscribe) && a.Person == "":
		return errors.New(`name the "subscriber"`)
	case len(a.Text) > result.MaxText:
		return fmt.Errorf("the text is %d bytes long, over the limit of %d; shorten it", len(a.Text), result.MaxText)
	case a.Author == Automated || len(a.Author) > result.MaxName || strings.ContainsFunc(a.Author, unicode.IsControl):
		return fmt.Errorf("the author must be a person's name of at most %d bytes", result.MaxName)
	case len(a.Person) > result.MaxName || strings.ContainsFunc(a.Person, notInName):
		return fmt.Errorf("name one person, in at most %d bytes, with no comma or line break", result.MaxName)
	}
	return nil
}

// act applies any action but Resolve, which is the Store's. One that changes nothing
// leaves no trace, but for its text, which is kept as a comment.
func (in *Incident) act(now result.Time, a *Action) error {
	if len(in.Timeline) >= 2*maxTimeline {
		return ErrFull
	}
	switch subscribed := slices.Index(in.Subscribers, a.Person); {
	case a.Verb == Acknowledge && !slices.Contains(in.AcknowledgedBy, a.Author):
		in.State, in.AcknowledgedBy = Acknowledged, append(in.AcknowledgedBy, a.Author)
		in.log(now, a.Author, "acknowledged", a.Text)
		return nil
	case a.Verb == Assign && a.Person != in.Assignee:
		in.Assignee = a.Person
		in.log(now, a.Author, "assigned", a.Person)
	case a.Verb == Subscribe && subscribed < 0:
		in.Subscribers = append(in.Subscribers, a.Person)
		in.log(now, a.Author, "subscribed", a.Person)
	case a.Verb == Unsubscribe && subscribed >= 0:
		in.Subscribers = slices.Concat(in.Subscribers[:subscribed], in.Subscribers[subscribed+1:])
		in.log(now, a.Author, "unsubscribed", a.Person)
	}
	if strings.TrimSpace(a.Text) != "" {
		in.log(now, a.Author, "commented", a.Text)
	}
	return nil
}
