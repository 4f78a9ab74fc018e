package incident

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

// noticeJoin is how long after a notice began further incidents of its rule and env join it.
const noticeJoin = time.Hour

// Book holds the incidents that are open, and the resolved ones whose delivery is not done.
type Book struct {
	Last      ID
	Incidents map[ID]*Incident
	// Notices are the short alerts of no incident that have no receipt yet.
	Notices []Notice
	// Resolved counts the incidents that have ended, by severity.
	Resolved map[string]uint64
	// Origin and ExternalLabels are what new alerts get.
	Origin         Origin        `cbor:",omitzero"`
	ExternalLabels result.Labels `cbor:",omitempty"`
	// ClosedNotices is the last notice that no further incident may join.
	ClosedNotices ID `cbor:",omitempty"`

	open       map[conversation]map[ID]*noticeUse // the notices of open incidents
	bySeverity map[string]int                     // how many are open
	// The notices taken during the entry that is being applied, by subject.
	entry     uint64
	bySubject map[string]*Incident
}

// Notice is a message that is no incident: a test or a digest.
type Notice struct {
	ID                  string
	At                  result.Time
	Labels, Annotations result.Labels
}

type conversation struct{ rule, env string }

type noticeUse struct {
	began     result.Time
	origin    Origin
	incidents int
}

// Init readies a book that is new or has been restored.
func (b *Book) Init() {
	if b.Incidents == nil {
		b.Incidents, b.Resolved = map[ID]*Incident{}, map[string]uint64{}
	}
	b.open, b.bySeverity = map[conversation]map[ID]*noticeUse{}, map[string]int{}
	for _, in := range b.Incidents {
		if in.State != Resolved {
			b.use(in, 1)
		}
	}
}

// CountOpen returns how many incidents of a severity are open or acknowledged.
func (b *Book) CountOpen(severity string) int { return b.bySeverity[severity] }

func (b *Book) use(in *Incident, change int) {
	b.bySeverity[in.Severity] += change
	key := conversation{in.Rule, in.Group.Get("env")}
	if b.open[key] == nil {
		b.open[key] = map[ID]*noticeUse{}
	}
	notices := b.open[key]
	if notices[in.Notice] == nil {
		notices[in.Notice] = &noticeUse{began: in.NoticeBegan, origin: in.Origin}
	}
	if notices[in.Notice].incidents += change; notices[in.Notice].incidents == 0 {
		delete(notices, in.Notice)
	}
	if len(notices) == 0 {
		delete(b.open, key)
	}
}

// Open numbers an incident and gives it a notice, so that one outage is one conversation.
func (b *Book) Open(in *Incident, now result.Time, entry uint64, author string) {
	b.Last++
	in.ID, in.State, in.OpenedAt, in.NoticedAt, in.FireCount = b.Last, Open, now, now, 1
	in.ExternalLabels = b.ExternalLabels
	for notice, use := range b.open[conversation{in.Rule, in.Group.Get("env")}] {
		if now.Sub(use.began) <= noticeJoin && notice > in.Notice && in.Kind != ByHand {
			in.Notice, in.NoticeBegan, in.Origin = notice, use.began, use.origin
		}
	}
	if in.Notice <= b.ClosedNotices {
		in.Notice = 0
	}
	if b.entry != entry || b.bySubject == nil {
		b.entry, b.bySubject = entry, map[string]*Incident{}
	}
	subject := in.Group.Get("subject")
	if sibling := b.bySubject[subject]; in.Notice == 0 && sibling != nil {
		in.JoinNotice(sibling)
	} else if in.Notice == 0 {
		in.Notice, in.NoticeBegan, in.Origin = in.ID, now, b.Origin
	}
	if subject != "" && b.bySubject[subject] == nil {
		b.bySubject[subject] = in
	}
	b.Incidents[in.ID] = in
	b.use(in, 1)
	in.log(now, author, "opened", in.Summary())
}

// CloseNotices makes every later incident begin a conversation of its own. One
// that joined an earlier notice would take that notice's origin.
func (b *Book) CloseNotices() { b.ClosedNotices = b.Last }

// RenameRule moves an open incident to its rule's new name. Its alert keeps the old one.
func (b *Book) RenameRule(in *Incident, now result.Time, name string) {
	b.use(in, -1)
	in.log(now, Automated, "renamed", "the rule "+in.Rule+" is now "+name)
	in.AlertName, in.Rule = cmp.Or(in.AlertName, in.Rule), name
	b.use(in, 1)
}

// Resolve ends an incident. If nobody is to be told, it leaves the book at once.
func (b *Book) Resolve(in *Incident, now result.Time, why Resolution, author, note string, announce bool) {
	in.State, in.ResolvedAt, in.Resolution, in.Note, in.Repeats = Resolved, now, why, note, nil
	in.log(now, author, "resolved", note)
	b.use(in, -1)
	if b.Resolved[in.Severity]++; !announce {
		delete(b.Incidents, in.ID)
	}
}

// DropOwed forgets every message that is still to be sent about what is over, when there is nobody to tell.
func (b *Book) DropOwed() {
	b.Notices = nil
	maps.DeleteFunc(b.Incidents, func(_ ID, in *Incident) bool { return in.State == Resolved })
	for _, in := range b.Incidents {
		in.Repeats = nil
	}
}

// Receive records that a delivery has reached a stage.
func (b *Book) Receive(r Receipt) {
	id, entry, isRepeat := strings.Cut(r.Alert, repeatInfix)
	switch in := b.Incidents[ParseID(id)]; {
	case in == nil:
		b.Notices = slices.DeleteFunc(b.Notices, func(n Notice) bool { return n.ID == r.Alert })
	case isRepeat:
		in.Repeats = slices.DeleteFunc(in.Repeats, func(r Repeat) bool { return strconv.FormatUint(r.Entry, 10) == entry })
	case r.Stage == Closed && in.State == Resolved:
		delete(b.Incidents, in.ID)
	default:
		in.Paged = true
	}
}

// All returns the book's incidents, oldest first.
func (b *Book) All() []*Incident {
	all := make([]*Incident, 0, len(b.Incidents))
	for _, id := range slices.Sorted(maps.Keys(b.Incidents)) {
		all = append(all, b.Incidents[id])
	}
	return all
}
