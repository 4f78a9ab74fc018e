package dedup

import (
	"iter"

	"github.com/qualm/qualm/exporter/series"
)

// index finds ids in their log. It is a hash table with linear probing whose
// slots hold 32 bits of an id and its place. At the limit it takes 64 MB; a map
// takes 400 MB once ids keep leaving it, and misses the cache twice as often.
type index struct {
	slots []uint64 // 0 is empty; their number is a power of two
	count int
}

// place is where an id stands: the low 16 bits of its segment's number, and its position there.
type place uint32

func slotOf(id series.ID, at place) uint64 { return id[0]>>32<<32 | 1<<32 | uint64(at) }

func (x *index) home(slot uint64) int { return int(slot >> 32 * uint64(len(x.slots)) >> 32) }

func (x *index) after(i int) int { return (i + 1) & (len(x.slots) - 1) }

// candidates yields the places that may hold an id.
func (x *index) candidates(id series.ID) iter.Seq[place] {
	return func(yield func(place) bool) {
		wanted := slotOf(id, 0)
		for i := x.home(wanted); x.count > 0 && x.slots[i] != 0; i = x.after(i) {
			if x.slots[i]>>32 == wanted>>32 && !yield(place(x.slots[i])) {
				return
			}
		}
	}
}

func (x *index) insert(slot uint64) {
	if x.count >= len(x.slots)/10*7 {
		old := x.slots
		x.slots, x.count = make([]uint64, max(64, 2*len(old))), 0
		for _, kept := range old {
			if kept != 0 {
				x.insert(kept)
			}
		}
	}
	i := x.home(slot)
	for x.slots[i] != 0 {
		i = x.after(i)
	}
	x.slots[i] = slot
	x.count++
}

// remove takes a slot out, if it is there, and closes the gap so that no tombstone is left.
func (x *index) remove(slot uint64) {
	gap, mask := x.home(slot), len(x.slots)-1
	for ; x.slots[gap] != slot; gap = x.after(gap) {
		if x.slots[gap] == 0 {
			return
		}
	}
	for i := x.after(gap); x.slots[i] != 0; i = x.after(i) {
		if (i-x.home(x.slots[i]))&mask >= (i-gap)&mask { // the gap lies on its way from home
			x.slots[gap], gap = x.slots[i], i
		}
	}
	x.slots[gap] = 0
	x.count--
}
