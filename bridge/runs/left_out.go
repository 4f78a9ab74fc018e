package runs

import "slices"

// maxLeftOutKeys bounds what a run with ever new series takes.
const maxLeftOutKeys = 1000

// LeftOut has the series whose results in a run passed the series limit.
type LeftOut struct {
	// Keys are sorted.
	Keys []string
	// More says that there were too many to list, so that any part of the run may lack results.
	More bool
}

// NoteLeftOut records that a result of a series is missing from a run.
func (s *Store) NoteLeftOut(run *Run, key string) {
	if run.LeftOut == nil {
		run.LeftOut = &LeftOut{}
	}
	l := run.LeftOut
	switch at, listed := slices.BinarySearch(l.Keys, key); {
	case listed:
	case len(l.Keys) == maxLeftOutKeys:
		l.More = true
	default:
		l.Keys = slices.Insert(l.Keys, at, key)
		s.Update(run, func() { run.Bytes += len(key) })
	}
}
