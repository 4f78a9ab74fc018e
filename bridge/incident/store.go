package incident

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// noticeJoinWindow is how long after a notice began further incidents of its rule and env join it.
const noticeJoinWindow = time.Hour

// Store holds the incidents that are open, and the resolved ones whose delivery is not done.
type Store struct {
	Last ID
	ByID map[ID]*Incident
	// Messages are the tests and digests that have no receipt yet.
	Messages []Message
	// LastDigest is the last day whose digest has been dealt with.
	LastDigest series.Day
	// Resolved counts the incidents that have ended, by severity.
	Resolved map[string]uint64
	// Origin is what new alerts get.
	Origin Origin
	// ClosedNotices is the last notice that no further incident may join.
	ClosedNotices ID

	// Changes is what has happened since Begin.
	Changes Changes

	alerting       bool
	notes          map[noteKey]*Incident // those that are open
	externalLabels result.Labels
	open           map[noticeKey]map[ID]*openNotice
	bySeverity     map[string]int // how many are open

	// These are of the journal entry that is being applied.
	now       result.Time
	entry     uint64
	bySubject map[string]*Incident // each subject's first incident that it opened
}

// Changes is what one journal entry did to the store.
type Changes struct {
	// Changed lists the incidents whose alerts are not as they were, perhaps more than once.
	Changed []ID
	// Announced says that there is a new Message.
	Announced bool
	// Resolved are for the archive.
	Resolved []*Incident
}

// noticeKey is equal for the incidents that may join one another's notice.
type noticeKey struct {
	rule, env string
	note      bool
}

func (in *Incident) noticeKey() noticeKey {
	return noticeKey{in.Rule, in.Group.Get("env"), in.Kind == Note}
}

// openNotice is a notice that has open incidents.
type openNotice struct {
	began     result.Time
	origin    Origin
	incidents int
}

// Init readies a store that is new or has been restored.
func (s *Store) Init() {
	if s.ByID == nil {
		s.ByID = map[ID]*Incident{}
	}
	if s.Resolved == nil {
		s.Resolved = map[string]uint64{}
	}
	s.open, s.bySeverity = map[noticeKey]map[ID]*openNotice{}, map[string]int{}
	s.notes = map[noteKey]*Incident{}
	for _, in := range s.ByID {
		if in.State != Resolved {
			s.updateOpenCounts(in, 1)
		}
	}
}

// Configure says whether alerting is on, and which labels new alerts get. With alerting
// off no receipts will come, so it drops messages, repeats and resolved incidents.
func (s *Store) Configure(alerting bool, externalLabels result.Labels) {
	s.alerting, s.externalLabels = alerting, externalLabels
	if alerting {
		return
	}
	s.Messages = nil
	maps.DeleteFunc(s.ByID, func(_ ID, in *Incident) bool { return in.State == Resolved })
	for _, in := range s.ByID {
		in.Repeats = nil
	}
}

// Begin comes before each journal entry is applied.
func (s *Store) Begin(entry uint64, now result.Time) {
	s.entry, s.now, s.bySubject, s.Changes = entry, now, nil, Changes{}
}

// All returns the incidents, oldest first.
func (s *Store) All() []*Incident {
	all := make([]*Incident, 0, len(s.ByID))
	for _, id := range slices.Sorted(maps.Keys(s.ByID)) {
		all = append(all, s.ByID[id])
	}
	return all
}

// CountOpen returns how many incidents of a severity are open or acknowledged.
func (s *Store) CountOpen(severity string) int { return s.bySeverity[severity] }

func (s *Store) updateOpenCounts(in *Incident, change int) {
	s.bySeverity[in.Severity] += change
	if in.Kind == Note {
		s.indexNote(in, change > 0)
	}
	key := in.noticeKey()
	if s.open[key] == nil {
		s.open[key] = map[ID]*openNotice{}
	}
	notices := s.open[key]
	if notices[in.Notice] == nil {
		notices[in.Notice] = &openNotice{began: in.NoticeBegan, origin: in.Origin}
	}
	notices[in.Notice].incidents += change
	if notices[in.Notice].incidents == 0 {
		delete(notices, in.Notice)
	}
	if len(notices) == 0 {
		delete(s.open, key)
	}
}

// Open numbers an incident, and gives it a notice.
func (s *Store) Open(in *Incident, author string) {
	s.Last++
	in.ID, in.State, in.FireCount = s.Last, Open, 1
	in.OpenedAt, in.NoticedAt, in.ExternalLabels = s.now, s.now, s.externalLabels
	s.chooseNotice(in)
	s.ByID[in.ID] = in
	s.updateOpenCounts(in, 1)
	in.log(s.now, author, "opened", in.Summary())
	s.Touch(in)
}

// chooseNotice groups the incidents of one outage, so that they page once. An incident joins the
// latest notice of its rule and env that began within noticeJoinWindow. Failing that, it joins the
// notice of an incident that the same entry opened for its subject, or else begins its own.
func (s *Store) chooseNotice(in *Incident) {
	for id, notice := range s.open[in.noticeKey()] {
		if s.now.Sub(notice.began) <= noticeJoinWindow && id > in.Notice && in.Kind != ByHand {
			in.Notice, in.NoticeBegan, in.Origin = id, notice.began, notice.origin
		}
	}
	subject := in.Group.Get("subject")
	if in.Kind == Note {
		subject = "" // a note has no sibling, since that may be a page
	}
	switch sibling := s.bySubject[subject]; {
	case in.Notice > s.ClosedNotices: // the loop found one that may be joined
	case sibling != nil:
		in.JoinNotice(sibling)
	default:
		in.Notice, in.NoticeBegan, in.Origin = in.ID, s.now, s.Origin
	}
	if s.bySubject == nil {
		s.bySubject = map[string]*Incident{}
	}
	if subject != "" && s.bySubject[subject] == nil {
		s.bySubject[subject] = in
	}
}

// CloseNotices makes every later incident begin a notice of its own. One
// that joined an earlier notice would take that notice's origin.
func (s *Store) CloseNotices() { s.ClosedNotices = s.Last }

// Touch notes that an incident's alert has changed.
func (s *Store) Touch(in *Incident) {
	changed := s.Changes.Changed
	if s.alerting && (len(changed) == 0 || changed[len(changed)-1] != in.ID) {
		s.Changes.Changed = append(changed, in.ID)
	}
}

// Repeat asks for a further notification about an incident.
func (s *Store) Repeat(in *Incident) { s.repeat(in, false, "") }

func (s *Store) repeat(in *Incident, worse bool, text string) {
	in.repeat(Repeat{Entry: s.entry, At: s.now, Worse: worse}, text)
	if !s.alerting {
		in.Repeats = nil
	}
}

// RenameRule moves an open incident to its rule's new name. Its alert keeps the old one.
func (s *Store) RenameRule(in *Incident, name string) {
	s.updateOpenCounts(in, -1)
	in.log(s.now, Automated, "renamed", "the rule "+in.Rule+" is now "+name)
	in.AlertName, in.Rule = cmp.Or(in.AlertName, in.Rule), name
	s.updateOpenCounts(in, 1)
}

// Resolve ends an incident. It leaves the store at once if nobody is to hear of that.
func (s *Store) Resolve(in *Incident, why Resolution, author, note string) {
	in.State, in.ResolvedAt = Resolved, s.now
	in.Resolution, in.Note, in.Repeats = why, note, nil
	in.log(s.now, author, "resolved", note)
	s.updateOpenCounts(in, -1)
	s.Resolved[in.Severity]++
	if !s.alerting || in.Kind == Note {
		delete(s.ByID, in.ID)
	}
	s.Changes.Resolved = append(s.Changes.Resolved, in)
	s.Touch(in)
}

// Act applies what a person does, and returns the incident.
func (s *Store) Act(a *Action) (*Incident, *refusal.Error) {
	in := s.find(a.Incident, a.Fingerprint)
	switch {
	case in == nil && (a.Incident == 0 || a.Incident > s.Last):
		return nil, refusal.New(refusal.NotFound, "there is no incident %s in this project", a.Incident)
	case in == nil || in.State == Resolved:
		return nil, refusal.New(refusal.Conflict, "incident %s is resolved, which is final", a.Incident)
	case a.Verb == Resolve:
		s.Resolve(in, ByOperator, a.Author, a.Text)
		return in, nil
	}
	if err := in.act(s.now, a); err != nil {
		return nil, refusal.New(refusal.Conflict, "%v", err)
	}
	s.Touch(in)
	return in, nil
}

// Receive records that a delivery has reached a stage.
func (s *Store) Receive(r Receipt) {
	_, entry, isRepeat := strings.Cut(r.Alert, repeatInfix)
	isEscalation := strings.HasSuffix(r.Alert, escalationSuffix)
	switch in := s.find(OfAlert(r.Alert), r.Fingerprint); {
	case in == nil:
		s.Messages = slices.DeleteFunc(s.Messages, func(m Message) bool { return m.ID == r.Alert })
	case isRepeat:
		in.Repeats = slices.DeleteFunc(in.Repeats, func(r Repeat) bool { return strconv.FormatUint(r.Entry, 10) == entry })
	case r.Stage == Closed && in.State == Resolved:
		if in.Escalation.close(isEscalation) {
			delete(s.ByID, in.ID)
		}
	case isEscalation:
		in.Escalation.Paged = true
	default:
		in.Paged = true
	}
}
