package rules

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/exporter/series"
)

// Links connects one series to the rules that watch it.
type Links struct {
	observers []linkedObserver
	// Groups are those that the series is a member of, in the order of their rules.
	Groups []*Group
}

type linkedObserver struct {
	Observer
	prefetcher Prefetcher
	instance   *Instance
}

// AddObserver has the series' results shown to an observer that belongs to a rule.
func (l *Links) AddObserver(in *Instance, o Observer) {
	prefetcher, _ := o.(Prefetcher)
	added, at := linkedObserver{o, prefetcher, in}, len(l.observers)
	for at > 0 && compareObservers(l.observers[at-1], added) > 0 {
		at--
	}
	l.observers = slices.Insert(l.observers, at, added)
}

func compareObservers(a, b linkedObserver) int {
	return cmp.Or(a.instance.Rule.ResultOrder-b.instance.Rule.ResultOrder, a.instance.Position-b.instance.Position)
}

// Observe shows a result to every observer.
func (l *Links) Observe(s *series.Series, o *series.Observation) {
	for i := range l.observers {
		l.observers[i].Observe(s, o)
	}
}

// Prefetcher is an Observer whose state is a few pointers away.
type Prefetcher interface {
	// Prefetch reads what lies so many pointers from the observer. The result means nothing.
	Prefetch(depth int) uint64
}

// PrefetchDepth is how many pointers Links.Prefetch follows.
const PrefetchDepth = 4

// Prefetch brings the list of observers into the cache, or with a depth above 0 a part of their state. The result means nothing.
func (l *Links) Prefetch(depth int) (sum uint64) {
	for i := range l.observers {
		if p := l.observers[i].prefetcher; p != nil && depth > 0 {
			sum += p.Prefetch(depth - 1)
		} else if p != nil {
			sum++
		}
	}
	return sum
}

// ObserveReview shows a pair of verdicts to the groups that measure disagreement.
func (l *Links) ObserveReview(s *series.Series, o *series.Observation) {
	for _, g := range l.Groups {
		if g.Rule.ComparesReviews() {
			g.Detector.Observe(s, o)
		}
	}
}

// Remove takes one rule's groups and observers off the series.
func (l *Links) Remove(in *Instance) {
	l.observers = slices.DeleteFunc(l.observers, func(o linkedObserver) bool { return o.instance == in })
	l.Groups = slices.DeleteFunc(l.Groups, func(g *Group) bool { return g.Instance == in })
}

// Sort gives Groups the order that linking every rule anew would give. Incident
// numbers follow that order, so they must not depend on when a link was made.
func (l *Links) Sort() {
	slices.SortStableFunc(l.Groups, func(a, b *Group) int {
		return cmp.Or(a.Instance.Position-b.Instance.Position, a.Order-b.Order)
	})
}
