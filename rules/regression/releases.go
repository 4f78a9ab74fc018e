package regression

import (
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

// period counts a label's results for a while, to see whether its values have been replaced.
type period struct {
	_     struct{} `cbor:",toarray"`
	Start result.Time
	// New counts those of large young values, and Old all others.
	New, Old float64
}

// A period has at least this many results, and lasts as long as those usually take, but at least minPeriod.
const periodResults, minPeriod = 30, 5 * time.Minute

// checkReplaced makes a release of a label whose usual results have stopped, while those of new values come in their stead.
func (t *tracker) checkReplaced(l *label, now result.Time) {
	p, m := l.Mix.Period, &t.Mix
	length := now.Sub(p.Start)
	// part is the period's share of the tracker's life.
	part := float64(length) / float64(max(length, now.Sub(m.First), minPeriod))
	if length < minPeriod || min(p.New+p.Old, part*m.Results) < periodResults {
		return
	}
	l.Mix.Period = period{Start: now}
	l.Mix.Old += p.Old
	// The values of a label such as a conversation's are always new, and one of them may fill a quiet hour.
	recurs := l.Kind == audience && 2*l.Mix.Usual >= m.Results && !m.learning(now)
	if !recurs || p.New < 9*p.Old || p.Old >= part*l.Mix.Old/10 || p.New < part*m.Results/4 {
		return
	}
	l.Kind = replaced
}

// A release has been withdrawn once it has missed this many results, and for longer than a night.
const withdrawnResults, withdrawnAfter = 20, 18 * time.Hour

// hasDoubtfulSuccessor reports whether a later release is in use that may be as bad.
func (l *label) hasDoubtfulSuccessor(v *value) bool {
	return slices.ContainsFunc(l.Values, func(next *value) bool {
		return next.First > v.First && next.Stream != nil && next.Stream.Now.Evidence() > 0.1 && l.Last.Sub(next.Last) < withdrawnAfter
	})
}

// dismissWithdrawn ends the alarm of each release that no longer gets traffic.
func (t *tracker) dismissWithdrawn(now result.Time) {
	t.alarms = slices.DeleteFunc(t.alarms, func(s *stream) bool {
		v := s.value
		if v == nil || v.Role != released || now.Sub(v.Last) < max(withdrawnAfter, 2*time.Duration(v.Gap)) || s.label.hasDoubtfulSuccessor(v) {
			return false
		}
		share := v.Stratum.N / max(v.Stratum.N, v.LastCount-v.FirstCount)
		if share*(t.Mix.Results-v.LastCount) < withdrawnResults {
			return false
		}
		s.Now.Dismiss()
		t.Nearest = nearest{}
		return true
	})
}
