package disk

import (
	"bytes"
	"iter"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// view reads an instance as it was at one moment.
type view struct {
	*pebble.Iterator
	in *instance
}

// view calls read. An error of the iterator takes precedence over read's result.
func (in *instance) view(read func(view) error) error {
	it, err := in.db.NewIter(nil)
	if err != nil {
		return in.check(err)
	}
	defer it.Close()
	v := view{it, in}
	err = read(v)
	if failure := v.err(); failure != nil {
		return failure
	}
	return err
}

// err returns the iterator's error. Call it before the next seek, which clears it, and before
// using anything that was read.
func (v view) err() error { return v.in.check(v.Error()) }

// within limits the view to the keys that start with prefix.
func (v view) within(prefix []byte) { v.SetBounds(prefix, prefixEnd(prefix)) }

// enter limits the view to the keys from start and before end, and moves to the
// first or last of them. It reports whether there is one.
func (v view) enter(start, end []byte, last bool) bool {
	if bytes.Compare(start, end) >= 0 {
		return false
	}
	v.SetBounds(start, end)
	if last {
		return v.Last()
	}
	return v.First()
}

// get returns a copy of a value, or nil if there is none.
func (v view) get(key []byte) ([]byte, error) {
	if !v.enter(key, append(bytes.Clone(key), 0), false) {
		return nil, v.err()
	}
	return append([]byte{}, v.Value()...), v.err()
}

// appendChunks appends the values from here on whose keys start with prefix.
func (v view) appendChunks(data, prefix []byte) ([]byte, error) {
	for ; v.Valid() && bytes.HasPrefix(v.Key(), prefix); v.Next() {
		data = append(data, v.Value()...)
	}
	return data, v.err()
}

// names lists the journals that have a key with any of the tags.
func (v view) names(tags ...byte) (names []string) {
	for _, tag := range tags {
		for start := []byte{tag}; v.enter(start, []byte{tag + 1}, false); {
			name, _, _ := wire.CutField(v.Key()[1:])
			names = append(names, string(name))
			start = prefixEnd(nameKey(tag, string(name)))
		}
		if v.err() != nil {
			return nil
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// iterate yields the values that read finds in a view of the disk, and then any error.
func iterate[T any](s *Store, read func(v view, yield func(T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		wanted := true
		err := s.read(func(v view) error {
			return read(v, func(value T) bool {
				wanted = yield(value, nil)
				return wanted
			})
		})
		if err != nil && wanted {
			var none T
			yield(none, err)
		}
	}
}
