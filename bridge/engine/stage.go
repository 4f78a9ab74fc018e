package engine

import (
	"iter"
	"unsafe"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// Counting a result is little work, but in a project of many series nearly all
// that it touches has left the processor's cache, and each miss waits for the
// one before. So results are taken a few at a time, and what they will need is
// first read for all of them, one level of pointers after another: then the
// misses overlap. This file changes no state.

const (
	stageSize = 32
	cacheLine = 64
)

// staged is a result that is about to be taken.
type staged struct {
	result.Result
	id   series.ID
	node *node // nil if the series is new
}

// stage is the engine's scratch space for the next few results.
type stage struct {
	results [stageSize]staged
	keys    []byte
	known   []*staged // those whose series is not new
	// read keeps the compiler from dropping the reads.
	read byte
}

// lookUp yields a batch's results a few at a time, each with its series.
func (e *Engine) lookUp(batch result.Batch) iter.Seq[[]staged] {
	return func(yield func([]staged) bool) {
		for s := &e.stage; batch != ""; {
			var ends [stageSize + 1]int
			count := 0
			for s.keys = s.keys[:0]; count < stageSize && batch != ""; count++ {
				batch = batch.Next(&s.results[count].Result)
				s.keys = series.AppendKey(s.keys, &s.results[count].Result, e.Settings.Slices)
				ends[count+1] = len(s.keys)
			}
			for i := range count {
				s.results[i].node = e.bySeries[string(s.keys[ends[i]:ends[i+1]])]
			}
			if !yield(s.results[:count]) {
				return
			}
		}
	}
}

// ready works out the results' ids, and reads what taking them will need.
func (e *Engine) ready(results []staged, derived *result.Identifier) {
	s := &e.stage
	for i := range results {
		results[i].id = e.identify(&results[i].Result, derived)
	}
	for i := range results {
		if id := results[i].id; id != (series.ID{}) {
			s.read += e.IDs.known.warm(id)
		}
	}
	s.known = s.known[:0]
	for i := range results {
		if results[i].node != nil {
			s.known = append(s.known, &results[i])
		}
	}
	s.read += readNodes(s.known) + readLists(s.known) + readGroups(s.known) + readGroupLists(s.known) + readWindows(s.known)
}

func readNodes(results []*staged) (read byte) {
	for _, r := range results {
		read += lines(unsafe.Pointer(r.node), unsafe.Offsetof(r.node.Key))
	}
	return read
}

func readLists(results []*staged) (read byte) {
	for _, r := range results {
		n := r.node
		if days := len(n.Notable); days > 0 {
			read += lines(unsafe.Pointer(&n.Notable[days-1]), unsafe.Offsetof(n.Notable[0].Worst))
		}
		if days := len(n.Days); days > 0 {
			read += lines(unsafe.Pointer(&n.Days[days-1]), unsafe.Sizeof(n.Days[0]))
		}
		read += end(n.Versions) + end(n.Judges) + end(n.groups) + end(n.feeds) + ends(n.Scores.Counts) + ends(n.Latencies.Counts)
	}
	return read
}

func readGroups(results []*staged) (read byte) {
	for _, r := range results {
		for _, g := range r.node.groups {
			read += byte(g.Wake)
		}
		for _, f := range r.node.feeds {
			read += lines(unsafe.Pointer(f.Feed), unsafe.Offsetof(rules.Feed{}.Key))
		}
		if days := r.node.Days; len(days) > 0 && r.Latency.Valid {
			read += days[len(days)-1].Tally.Latency.Warm(r.Latency.Value)
		}
	}
	return read
}

func readGroupLists(results []*staged) (read byte) {
	for _, r := range results {
		for _, g := range r.node.groups {
			for i := range g.Windows {
				read += lines(unsafe.Pointer(&g.Windows[i]), unsafe.Offsetof(g.Windows[i].Current))
			}
			if len(g.Windows) == 0 && r.Run == "" {
				read += lines(unsafe.Pointer(g), unsafe.Offsetof(g.Labels))
			}
		}
	}
	return read
}

func readWindows(results []*staged) (read byte) {
	for _, r := range results {
		for _, g := range r.node.groups {
			for i := range g.Windows {
				w := &g.Windows[i]
				if read += end(w.Versions) + end(w.Judges); len(w.Buckets) > 0 {
					read += lines(unsafe.Pointer(&w.Buckets[len(w.Buckets)-1]), unsafe.Sizeof(w.Buckets[0]))
				}
				if r.Pass == result.Failed {
					read += ends(w.Examples[max(0, len(w.Examples)-series.WorstCases):])
				}
			}
			if len(g.Windows) == 0 && r.Run == "" {
				if read += ends(g.Trail[g.Earlier:]) + end(g.Memory.Streak.Breaches); r.Pass == result.Failed {
					read += ends(g.Memory.Cases[:cap(g.Memory.Cases)])
				}
			}
		}
	}
	return read
}

// lines reads a byte from each cache line of the first so many bytes of a value.
func lines(value unsafe.Pointer, size uintptr) byte {
	read := *(*byte)(unsafe.Add(value, size-1))
	for offset := uintptr(0); offset < size; offset += cacheLine {
		read += *(*byte)(unsafe.Add(value, offset))
	}
	return read
}

// end reads the first byte of a list's last item.
func end[T any](list []T) byte {
	if len(list) == 0 {
		return 0
	}
	return *(*byte)(unsafe.Pointer(&list[len(list)-1]))
}

// ends reads the first byte of its first item too.
func ends[T any](list []T) byte { return end(list[:min(len(list), 1)]) + end(list) }
