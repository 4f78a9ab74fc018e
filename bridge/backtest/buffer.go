package backtest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules/rulefmt"
)

const chunkSize = 1 << 20

// buffer holds results until all have been read. It drops the text that no rule looks at.
type buffer struct {
	keepText bool
	chunks   []*strings.Builder
	entries  []entry
	runs     []run
	byKey    map[runs.Key]int32
	untimed  int
	buf      []byte
	// request is the stored request being read. runsByRequest lists the runs of the requests that have not ended.
	request       Request
	runsByRequest map[uint64][]int32
}

// entry is where a result lies in the buffer.
type entry struct {
	time          result.Time
	request       uint64 // if it is a server's
	chunk, offset int32
	run           int32 // or noRun
	human         bool
}

const noRun = -1

// run says when a run completes, and when its last result comes. They differ if people
// review it afterwards, which must not delay its verdict.
type run struct {
	key       runs.Key
	end, last result.Time
	lastDue   result.Time // when it was last due to complete, as several requests of one instant may name it
	judged    bool        // it has a result that is not a human review
	completed bool
	attempts  attempts
}

func newBuffer(specs []rulefmt.Spec) *buffer {
	searches := func(spec rulefmt.Spec) bool {
		rule, err := rulefmt.Compile(spec, spec.NamedSlices())
		return err == nil && rule.Needs.Text
	}
	return &buffer{keepText: slices.ContainsFunc(specs, searches), byKey: map[runs.Key]int32{}, runsByRequest: map[uint64][]int32{}}
}

// load adds a source's results. One with no time takes that of the result before it.
func (b *buffer) load(source Source, each func() error) error {
	first, ids := len(b.entries), result.Identifier{Whole: true}
	err := b.readAll(source, func(r *result.Result) error {
		if !r.Simulated {
			b.add(*r, ids.Derive(r))
		}
		return each()
	})
	added, at := b.entries[first:], source.Time
	if i := slices.IndexFunc(added, func(e entry) bool { return e.time != 0 }); i >= 0 {
		at = added[i].time
	}
	for i := range added {
		if added[i].time == 0 {
			added[i].time = at
			b.untimed++
		}
		at = added[i].time
	}
	return err
}

func (b *buffer) readAll(source Source, emit func(*result.Result) error) error {
	if source.Stored == nil {
		return source.Read(emit)
	}
	return cmp.Or(source.Stored(b.begin, emit), b.begin(Request{}))
}

// add keeps a result under the id that one upload of its source would give it,
// since the engine would count identical records anew at each instant.
func (b *buffer) add(r result.Result, derived []byte) {
	e := entry{time: r.Time, request: b.request.Number, run: b.runOf(&r), human: r.Human}
	b.noteAttempt(e)
	r.ID, r.Time, r.URL = cmp.Or(r.ID, string(derived)), 0, ""
	if !b.keepText {
		r.Reason = ""
		if r.Error != "" {
			r.Error = "error"
		}
	}
	b.buf = r.Append(b.buf[:0])
	if n := len(b.chunks); n == 0 || b.chunks[n-1].Len()+len(b.buf) > chunkSize {
		b.chunks = append(b.chunks, &strings.Builder{})
		b.chunks[n].Grow(chunkSize)
	}
	chunk := b.chunks[len(b.chunks)-1]
	e.chunk, e.offset = int32(len(b.chunks)-1), int32(chunk.Len())
	chunk.Write(b.buf)
	b.entries = append(b.entries, e)
}

func (b *buffer) runOf(r *result.Result) int32 {
	if r.Run == "" {
		return noRun
	}
	i, known := b.byKey[keyOf(r)]
	if !known {
		kept := r.Clone()
		i = int32(len(b.runs))
		b.byKey[keyOf(&kept)], b.runs = i, append(b.runs, run{key: keyOf(&kept)})
	}
	return i
}

func keyOf(r *result.Result) runs.Key {
	return runs.Key{Scope: series.Scope{Subject: r.Subject, Suite: r.Suite, Env: r.Env}, Name: r.Run}
}

// sortByTime sorts the results, keeping the order of those with equal times, and finds where each run ends.
func (b *buffer) sortByTime() {
	slices.SortFunc(b.entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.chunk, b.chunk), cmp.Compare(a.offset, b.offset))
	})
	for i := range b.runs {
		b.runs[i].attempts.setEnds()
	}
	for _, e := range b.entries {
		if e.run == noRun {
			continue
		}
		r := &b.runs[e.run]
		r.last = e.time
		if !e.human || !r.judged {
			r.end, r.judged = e.time, !e.human
		}
	}
}

// between returns the entries timed from since to until, both included. Zero leaves the end open.
func (b *buffer) between(since, until result.Time) []entry {
	from := func(at result.Time) int {
		i, _ := slices.BinarySearchFunc(b.entries, at, func(e entry, at result.Time) int { return cmp.Compare(e.time, at) })
		return i
	}
	if until == 0 {
		return b.entries[from(since):]
	}
	return b.entries[from(since):from(max(since, until+1))]
}

func (b *buffer) read(e entry, into *result.Result) {
	result.Batch(b.chunks[e.chunk].String()[e.offset:]).Next(into)
}
