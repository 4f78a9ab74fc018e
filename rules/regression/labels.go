package regression

import (
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/shift"
)

// What a tracker keeps is bounded, but for the values of declared slices.
const (
	maxLabels = 10
	// maxKnown is how many values of a label are watched, and maxYoung how many are on trial.
	maxKnown, maxYoung = 64, 24
	// forgetAfter is how long a value or a label may go unused.
	forgetAfter = 14 * rules.Day
)

// label is what a tracker knows of one label. What each lone result touches comes first.
type label struct {
	_        struct{} `cbor:",toarray"`
	NameHash uint64
	Kind     labelKind
	// Declared says that it is a slice. Each value is then watched from its first result.
	Declared bool
	// hashes has half of the hash of each of Values, which tells so few apart.
	// A slice may have too many to search, and has byHash instead.
	hashes []uint32
	Values []*value
	Last   result.Time
	Mix    labelMix

	byHash map[uint64]*value
	// Young counts the values that are on trial. Hand is the last value that was looked at to make room.
	Young, Hand int
	Name        string
}

// value is what a tracker knows of one value of a label.
type value struct {
	_    struct{} `cbor:",toarray"`
	Hash uint64
	Role role
	// Credit is how many turns of the hand a young value survives.
	Credit uint8
	Stream *stream
	// First and Last are the times of its results, and Gap is the longest wait between two.
	First, Last, Gap result.Time
	// Sum adds up its results, less what other labels excuse.
	Sum     float64
	Stratum stratum
	Trial   trial
	// FirstCount and LastCount are how many results the tracker had had at its first and its last.
	FirstCount, LastCount float64
	// Name is set once it is no longer young, or has a stream.
	Name string
}

type role uint8

// The roles. The numbers are stored.
const (
	// young is a value that is not yet known to recur. It counts as one piece of evidence.
	young role = iota
	// regular is one of an audience. It is held against its own past, and its share of the traffic is allowed for.
	regular
	// released is held against the baseline of the whole.
	released
	// counted only counts in the whole.
	counted
)

func (l *label) find(hash uint64) *value {
	if l.Declared {
		return l.byHash[hash]
	}
	if i := slices.Index(l.hashes, uint32(hash)); i >= 0 {
		return l.Values[i]
	}
	return nil
}

// reindex works out what is not stored.
func (l *label) reindex() {
	l.hashes, l.byHash, l.Young = l.hashes[:0], nil, 0
	for _, v := range l.Values {
		l.index(v)
	}
}

func (l *label) index(v *value) {
	switch {
	case !l.Declared:
		l.hashes = append(l.hashes, uint32(v.Hash))
	case l.byHash == nil:
		l.byHash = map[uint64]*value{v.Hash: v}
	default:
		l.byHash[v.Hash] = v
	}
	if v.Role == young {
		l.Young++
	}
}

// known counts the values that are no longer young.
func (l *label) known() int { return len(l.Values) - l.Young }

// label returns the label with a key's name, or nil if there is none.
func (t *tracker) label(key *series.LabelKey) *label {
	for _, l := range t.Labels {
		if l.NameHash == key.NameHash {
			return l
		}
	}
	return nil
}

// addLabel starts to keep a label, and returns nil if there is no room for it.
func (t *tracker) addLabel(g *rules.Group, key *series.LabelKey) *label {
	declared := isSlice(g.Env(), key.Name)
	if len(t.Labels) >= maxLabels && !declared && key.Name != series.VersionLabel {
		return nil
	}
	l := &label{NameHash: key.NameHash, Name: strings.Clone(key.Name), Kind: kindOf(key.Name), Declared: declared}
	if slices.Contains(g.Rule.By, key.Name) {
		l.Kind, l.Declared = ignored, false
	}
	l.Mix.Old, l.Mix.Usual = t.Mix.Results, t.Mix.Results
	t.Labels = append(t.Labels, l)
	return l
}

// admit starts to keep a value. If there is no room, it takes the place of a young one.
func (t *tracker) admit(l *label, key *series.LabelKey, at result.Time) *value {
	fresh := value{Hash: key.Hash, First: at, Last: at, FirstCount: t.Mix.Results}
	if l.Declared || l.Young < maxYoung {
		v := new(fresh)
		l.Values = append(l.Values, v)
		l.index(v)
		if l.Declared {
			t.watch(l, v, key)
		}
		return v
	}
	// The hand goes round until it finds a value that has not come for its last few turns.
	for {
		l.Hand = (l.Hand + 1) % len(l.Values)
		switch v := l.Values[l.Hand]; {
		case v.Role != young:
		case v.Credit > 0:
			v.Credit--
		default:
			*v, l.hashes[l.Hand] = fresh, uint32(key.Hash)
			return v
		}
	}
}

// isNewRelease reports whether a value is of a release that came after the baseline was complete.
func (t *tracker) isNewRelease(l *label, v *value) bool {
	return (l.Kind == release || l.Kind == replaced) && t.Armed != 0 && v.First >= t.Armed
}

// watch gives a value a stream. That of a new release starts from the baseline of the whole, and any other from its own results.
func (t *tracker) watch(l *label, v *value, key *series.LabelKey) {
	v.Name, v.Stream = strings.Clone(key.Value), &stream{label: l, value: v}
	t.watched++
	if !t.isNewRelease(l, v) {
		if n := v.Stratum.N; n > 0 {
			v.Stream.Now.Seed(shift.Tally{N: n, Sum: v.Sum, Since: inDays(v.First)}, inDays(v.Last))
		}
		return
	}
	var previous *shift.Stream
	for _, other := range l.Values[max(0, len(l.Values)-maxKnown-maxYoung):] {
		inUse := other.Stream != nil && v.First.Sub(other.Last) < rules.Day
		if inUse && (previous == nil || other.Stream.Now.All.N > previous.All.N) {
			previous = &other.Stream.Now
		}
	}
	v.Stream.Now = t.Whole.Now.Successor(previous)
}

// graduate gives a young value its role, if there is room among the known ones.
func (t *tracker) graduate(l *label, v *value, r role, key *series.LabelKey) {
	if !l.Declared && l.known() >= maxKnown && !t.makeRoom(l, v, r) {
		return
	}
	if r == regular {
		l.Mix.adopt(&v.Stratum, float64(v.Trial.Residual))
	}
	// It is no conversation, so its results say nothing of how those go together.
	t.Mix.Together = max(0, t.Mix.Together-float64(v.Trial.Together))
	v.Role, v.Name, v.Trial = r, strings.Clone(key.Value), trial{}
	l.Young--
	if r == released && v.Stream == nil && t.isNewRelease(l, v) {
		t.watch(l, v, key)
	}
}

func (v *value) alarmed() bool { return v.Stream != nil && v.Stream.Now.Alarmed() }

// makeRoom drops a known value for a young one: the idlest for a release, and otherwise one with less than half of its traffic.
func (t *tracker) makeRoom(l *label, newcomer *value, r role) bool {
	worth := func(v *value) float64 {
		if r == released {
			return v.LastCount
		}
		return v.Stratum.N / max(v.Stratum.N, t.Mix.Results-v.FirstCount)
	}
	var least *value
	for _, v := range l.Values {
		inBatch := v.Stream != nil && v.Stream.N > 0 || v.Stratum.Batch.N > 0
		if v.Role != young && !v.alarmed() && !inBatch && (least == nil || worth(v) < worth(least)) {
			least = v
		}
	}
	if least == nil || r != released && worth(newcomer) < 2*worth(least) {
		return false
	}
	t.dropValues(l, func(v *value) bool { return v == least })
	return true
}

func (t *tracker) dropValues(l *label, drop func(*value) bool) {
	l.Values = slices.DeleteFunc(l.Values, func(v *value) bool {
		dropped := drop(v)
		if dropped && v.Stream != nil {
			t.watched--
			t.alarms = slices.DeleteFunc(t.alarms, func(s *stream) bool { return s == v.Stream })
		}
		return dropped
	})
	l.reindex()
}

// forgetIdle drops the values and labels that have gone unused. Where room is short, a day is enough.
func (t *tracker) forgetIdle(now result.Time) {
	t.Labels = slices.DeleteFunc(t.Labels, func(l *label) bool {
		if l.Declared {
			return false
		}
		limit := forgetAfter
		if l.known() >= maxKnown {
			limit = rules.Day
		}
		t.dropValues(l, func(v *value) bool { return now.Sub(v.Last) > limit && !v.alarmed() })
		return len(l.Values) == 0 && now.Sub(l.Last) > forgetAfter
	})
}
