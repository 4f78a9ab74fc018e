// Package incident keeps incidents, their timelines, and the alerts that stand
// for them. It reads no clock, disk or network.
package incident

import (
	"fmt"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// ID numbers a project's incidents from 1, in the order in which they opened.
type ID uint64

func (id ID) String() string { return strconv.FormatUint(uint64(id), 10) }

// MarshalText writes the id as text, which is what the API shows.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads an id.
func (id *ID) UnmarshalText(text []byte) error {
	*id = ParseID(string(text))
	if *id == 0 {
		return fmt.Errorf("%s is not an incident's id", usertext.Quote(string(text)))
	}
	return nil
}

// ParseID reads an id, or returns 0.
func ParseID(text string) ID {
	id, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0
	}
	return ID(id)
}

// State is where an incident stands. Resolved is final.
type State string

// The states.
const (
	Open         State = "open"
	Acknowledged State = "acknowledged"
	Resolved     State = "resolved"
)

// Resolution is why an incident ended.
type Resolution string

// The resolutions.
const (
	Recovered    Resolution = "recovered"
	ByOperator   Resolution = "operator"
	RuleDisabled Resolution = "disabled"
	RuleRemoved  Resolution = "rule_removed"
	Expired      Resolution = "expired"
)

// The kinds of incident that are not a kind of rule.
const (
	// ByHand is one that no rule opened.
	ByHand rules.Kind = "manual"
	// Note is what a rule found worth knowing, but not worth waking for.
	Note rules.Kind = "note"
)

// Incident is one episode of one group.
type Incident struct {
	ID       ID
	Rule     string
	Kind     rules.Kind
	Severity string
	// Group, Labels (the rule's) and Notice stay as they were at the opening,
	// since an alert with other labels would be another alert.
	Group, Labels result.Labels
	Annotations   result.Labels
	// Notice groups the incidents that are announced together. It is the id of the first of them.
	Notice      ID
	NoticeBegan result.Time
	// These go on the alert only, and never change either.
	Origin         Origin
	ExternalLabels result.Labels
	// AlertName is the name that the rule had at the opening, if it has been renamed since.
	AlertName string

	State                           State
	OpenedAt, ClearedAt, ResolvedAt result.Time
	FireCount                       int
	Evidence                        rules.Evidence
	// Title and Detail describe an incident that has no evidence.
	Title, Detail string
	// Topic tells a group's notes apart.
	Topic string

	Resolution Resolution
	Note       string // why it was resolved

	Assignee                    string
	AcknowledgedBy, Subscribers []string
	Timeline                    []Change

	// Paged says that the receipt for the firing message is in, or that a note needs none. NoticedAt
	// is when the incident opened or last repeated, and Repeats are still to be delivered.
	Paged     bool
	NoticedAt result.Time
	Repeats   []Repeat

	// WorsenedAt is when it was last announced for having got worse.
	WorsenedAt result.Time
	Escalation Escalation
}

// Repeat is a further notification about an incident that has no receipt yet.
type Repeat struct {
	Entry uint64 // the journal entry that called for it
	At    result.Time
	// Worse says that it tells that the incident has got worse.
	Worse bool
}

// Automated is the author of what no person did.
const Automated = "automated"

// Change is one line of a timeline.
type Change struct {
	Time   result.Time `json:"time"`
	Author string      `json:"author"`
	Action string      `json:"action"`
	Text   string      `json:"text,omitzero"`
}

// maxTimeline is the length at which a timeline takes no more automated lines, since an
// incident may flap or repeat for months. People's lines are taken up to twice that length.
const maxTimeline = 1000

func (in *Incident) log(now result.Time, author, action, text string) {
	if author != Automated || len(in.Timeline) < maxTimeline || in.State == Resolved {
		in.Timeline = append(in.Timeline, Change{now, author, action, text})
	}
}

// JoinNotice has the incident announced together with another. Call it only as the incident opens.
func (in *Incident) JoinNotice(other *Incident) {
	in.Notice, in.NoticeBegan, in.Origin = other.Notice, other.NoticeBegan, other.Origin
}

// Signature is equal for the incidents of one rule, group and measure.
func (in *Incident) Signature() string {
	key := in.Rule + result.Separator + in.Group.Key() + in.Evidence.Evaluation.Leading().Measure + in.Topic
	return fmt.Sprintf("%016x", xxh3.HashString(key))
}

// Breach replaces the evidence with that of a further breach, and counts the breach if it is new.
func (in *Incident) Breach(now result.Time, evidence rules.Evidence, isNew bool) {
	if evidence.Change == nil && evidence.Version == in.Evidence.Version {
		evidence.Change = in.Evidence.Change
	}
	in.Evidence = evidence
	if isNew {
		in.FireCount++
	}
	if in.ClearedAt != 0 {
		in.ClearedAt = 0
		in.log(now, Automated, "fired_again", evidence.Evaluation.Leading().Headline())
	}
}

// Clear records that the group has recovered. The incident stays open until a person resolves it.
func (in *Incident) Clear(now result.Time, finding string) {
	in.ClearedAt = now
	in.log(now, Automated, "cleared", finding)
}

// maxRepeats bounds what piles up while a receiver is down; the latest stay.
const maxRepeats = 5

// repeat asks for a further notification. Several in one entry count as one.
func (in *Incident) repeat(r Repeat, text string) {
	in.NoticedAt = r.At
	n := len(in.Repeats)
	if n > 0 && in.Repeats[n-1].Entry == r.Entry {
		in.Repeats[n-1].Worse = in.Repeats[n-1].Worse || r.Worse
		return
	}
	dropped := max(0, n+1-maxRepeats)
	in.Repeats = append(in.Repeats[dropped:], r)
	in.log(r.At, Automated, "repeated", text)
}
