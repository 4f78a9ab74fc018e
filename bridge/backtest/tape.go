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

// tape holds results until all have been read, without the text that no rule looks at.
type tape struct {
	keepText bool
	chunks   []*strings.Builder
	entries  []entry
	runs     []run
	byKey    map[runs.Key]int32
	untimed  int
	buf      []byte
	// request is the stored one that is being read. brought lists the runs of those that have not ended.
	request Request
	brought map[uint64][]int32
}

// entry is where a result lies on the tape.
type entry struct {
	time          result.Time
	request       uint64 // if it is a server's
	chunk, offset int32
	run           int32 // or noRun
	human         bool
}

const noRun = -1

// run says when a run completes, and when the last of it comes. These differ
// if people review it afterwards, which must not hold its verdict back.
type run struct {
	key       runs.Key
	end, last result.Time
	listed    result.Time // when it was last due to complete, as several requests of one instant may name it
	judged    bool        // it has a result that is no person's
	completed bool
	attempts  attempts
}

func newTape(specs []rulefmt.Spec) *tape {
	searches := func(spec rulefmt.Spec) bool {
		rule, err := rulefmt.Compile(spec, spec.NamedSlices())
		return err == nil && rule.Needs.Text
	}
	return &tape{keepText: slices.ContainsFunc(specs, searches), byKey: map[runs.Key]int32{}, brought: map[uint64][]int32{}}
}

// record adds a source's results. One with no time takes that of its neighbour.
func (t *tape) record(source Source, each func() error) error {
	first, ids := len(t.entries), result.Identifier{Whole: true}
	err := t.readAll(source, func(r *result.Result) error {
		if !r.Simulated {
			t.add(*r, ids.Derive(r))
		}
		return each()
	})
	added, at := t.entries[first:], source.Time
	if i := slices.IndexFunc(added, func(e entry) bool { return e.time != 0 }); i >= 0 {
		at = added[i].time
	}
	for i := range added {
		if added[i].time == 0 {
			added[i].time = at
			t.untimed++
		}
		at = added[i].time
	}
	return err
}

func (t *tape) readAll(source Source, emit func(*result.Result) error) error {
	if source.Stored == nil {
		return source.Read(emit)
	}
	return cmp.Or(source.Stored(t.begin, emit), t.begin(Request{}))
}

// add keeps a result under the id that one upload of its source would give it,
// since the engine would count identical records anew at each instant.
func (t *tape) add(r result.Result, derived []byte) {
	e := entry{time: r.Time, request: t.request.Number, run: t.runOf(&r), human: r.Human}
	t.noteAttempt(e)
	r.ID, r.Time, r.URL = cmp.Or(r.ID, string(derived)), 0, ""
	if !t.keepText {
		if r.Reason = ""; r.Error != "" {
			r.Error = "error"
		}
	}
	t.buf = r.Append(t.buf[:0])
	if n := len(t.chunks); n == 0 || t.chunks[n-1].Len()+len(t.buf) > chunkSize {
		t.chunks = append(t.chunks, &strings.Builder{})
		t.chunks[n].Grow(chunkSize)
	}
	chunk := t.chunks[len(t.chunks)-1]
	e.chunk, e.offset = int32(len(t.chunks)-1), int32(chunk.Len())
	chunk.Write(t.buf)
	t.entries = append(t.entries, e)
}

func (t *tape) runOf(r *result.Result) int32 {
	if r.Run == "" {
		return noRun
	}
	i, known := t.byKey[keyOf(r)]
	if !known {
		kept := r.Clone()
		i = int32(len(t.runs))
		t.byKey[keyOf(&kept)], t.runs = i, append(t.runs, run{key: keyOf(&kept)})
	}
	return i
}

func keyOf(r *result.Result) runs.Key {
	return runs.Key{Scope: series.Scope{Subject: r.Subject, Suite: r.Suite, Env: r.Env}, Name: r.Run}
}

// order sorts the results by time, else as they were read, and finds where each run ends.
func (t *tape) order() {
	slices.SortFunc(t.entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.chunk, b.chunk), cmp.Compare(a.offset, b.offset))
	})
	for i := range t.runs {
		t.runs[i].attempts.settle()
	}
	for _, e := range t.entries {
		if e.run == noRun {
			continue
		}
		r := &t.runs[e.run]
		if r.last = e.time; !e.human || !r.judged {
			r.end, r.judged = e.time, !e.human
		}
	}
}

// between returns the entries timed from since to until, both included. Zero leaves the end open.
func (t *tape) between(since, until result.Time) []entry {
	from := func(at result.Time) int {
		i, _ := slices.BinarySearchFunc(t.entries, at, func(e entry, at result.Time) int { return cmp.Compare(e.time, at) })
		return i
	}
	if until == 0 {
		return t.entries[from(since):]
	}
	return t.entries[from(since):from(max(since, until+1))]
}

func (t *tape) read(e entry, into *result.Result) {
	result.Batch(t.chunks[e.chunk].String()[e.offset:]).Next(into)
}
