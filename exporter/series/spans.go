package series

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/qualm/qualm/exporter/result"
)

// Span is the time during which a judge or a version was in use.
type Span struct {
	_           struct{} `cbor:",toarray"`
	Name        string
	First, Last result.Time
}

// Spans remembers the latest few judges or versions. Several may be in use at
// once, as with a canary or a panel of judges.
type Spans []Span

const (
	maxSpans = 8
	// rollbackGap is how long a replaced name must go unused for its return to start a new span.
	rollbackGap = 24 * time.Hour
)

// Record notes a use of name, and returns a copy of it that is safe to keep.
func (s *Spans) Record(name string, at result.Time) string {
	if name == "" {
		return ""
	}
	for i := range *s {
		if span := &(*s)[i]; span.Name == name {
			if at.Sub(span.Last) > rollbackGap && s.Latest().Name != name {
				span.First = at
			}
			span.First, span.Last = min(span.First, at), max(span.Last, at)
			return span.Name
		}
	}
	if len(*s) == maxSpans {
		oldest := slices.Index(*s, slices.MinFunc(*s, byLast))
		*s = slices.Delete(*s, oldest, oldest+1)
	}
	name = unique.Make(name).Value() // all series share one copy, which stays in the CPU cache
	*s = append(*s, Span{Name: name, First: at, Last: at})
	return name
}

func byLast(a, b Span) int { return cmp.Or(cmp.Compare(a.Last, b.Last), cmp.Compare(a.First, b.First)) }

// Latest returns the span that was used last, if any.
func (s Spans) Latest() Span {
	if len(s) == 0 {
		return Span{}
	}
	return slices.MaxFunc(s, byLast)
}

// During adds the names in use at some time in [from, to) to a set.
func (s Spans) During(from, to result.Time, names Names) Names {
	for i := range s {
		if s[i].First < to && s[i].Last >= from {
			names = names.With(s[i].Name)
		}
	}
	return names
}

// Current adds to a set the names that have been in use since the newest one appeared.
func (s Spans) Current(names Names) Names {
	var newest result.Time
	for i := range s {
		newest = max(newest, s[i].First)
	}
	return s.During(newest, newest+1, names)
}

// Change returns the name that the given one replaced, and when.
func (s Spans) Change(name string) (from string, at result.Time) {
	i := slices.IndexFunc(s, func(span Span) bool { return span.Name == name })
	if i < 0 {
		return "", 0
	}
	var before Span
	for _, span := range s {
		if span.First < s[i].First && span.Last > before.Last {
			before = span
		}
	}
	return before.Name, s[i].First
}

// Names is a small set of judges, joined into one comparable string.
type Names string

// With returns the set with name added.
func (n Names) With(name string) Names {
	switch {
	case n == "":
		return Names(name)
	case name == "" || n.Has(name):
		return n
	}
	names := append(strings.Split(string(n), result.Separator), name)
	slices.Sort(names)
	return Names(strings.Join(names[:min(len(names), maxSpans)], result.Separator))
}

// Union returns the names that are in either set.
func (n Names) Union(other Names) Names {
	for name := range strings.SplitSeq(string(other), result.Separator) {
		n = n.With(name)
	}
	return n
}

// Has reports whether name is in the set.
func (n Names) Has(name string) bool {
	for member := range strings.SplitSeq(string(n), result.Separator) {
		if member == name {
			return true
		}
	}
	return false
}

func (n Names) several() bool { return strings.Contains(string(n), result.Separator) }

// Differs reports whether the sets differ and neither is empty.
func (n Names) Differs(other Names) bool { return n != other && n != "" && other != "" }

func (n Names) String() string { return strings.ReplaceAll(string(n), result.Separator, " and ") }
