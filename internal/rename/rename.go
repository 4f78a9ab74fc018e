// Package rename finds which of the things that a reload removes it has added under another name.
package rename

import "slices"

// Pair is one thing under two names.
type Pair[T any] struct{ Old, New T }

// Likeness is one way for a removed thing and an added one to be the same.
type Likeness[T any] struct {
	Alike func(a, b T) bool
	// Weak says that a thing is paired only if it has a single candidate, which has no other.
	Weak bool
}

// Find pairs removed things with added ones. Give the closest likeness first.
func Find[T comparable](removed, added []T, likenesses ...Likeness[T]) (pairs []Pair[T]) {
	removed = slices.Clone(removed)
	for _, l := range likenesses {
		candidates := slices.Clone(removed)
		removed = slices.DeleteFunc(removed, func(old T) bool {
			matches := filter(added, func(other T) bool { return l.Alike(old, other) })
			if len(matches) == 0 {
				return false
			}
			match := matches[0]
			if l.Weak && (len(matches) > 1 || len(filter(candidates, func(other T) bool { return l.Alike(other, match) })) > 1) {
				return false
			}
			pairs = append(pairs, Pair[T]{old, match})
			added = filter(added, func(other T) bool { return other != match })
			return true
		})
	}
	return pairs
}

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
