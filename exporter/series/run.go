package series

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/qualm/qualm/exporter/result"
)

// Part holds one series' results in a run.
type Part struct {
	Key  string // the series' key
	Rows Rows
	// Overflow counts the results that came after the run reached MaxRunBytes.
	Overflow Tally

	// Seal computes these.
	Total  Tally
	Judges Names
}

// Check returns the part's check.
func (p *Part) Check() string { return strings.SplitN(p.Key, result.Separator, 5)[3] }

// Run holds the results of one run of a suite.
type Run struct {
	Scope Scope
	Name  string
	Time  result.Time // of its latest result
	Live  bool        // at least one result is not history
	Parts []*Part
	Bytes int // approximate size in memory

	index map[string]*Part
}

const (
	// MaxRunBytes bounds the rows of one run, at about a million short results.
	// Further results still count in every measure but those that compare cases.
	MaxRunBytes = 256 << 20
	// MaxRunRows is how many rows that is if they have no text.
	MaxRunRows = MaxRunBytes/rowBytes + 1
	// In a run larger than this, only failures and errors keep their reasons.
	allReasonsBytes = 16 << 20
	partBytes       = int(unsafe.Sizeof(Part{}))
)

// Part returns the part of the series with that key, or nil.
func (r *Run) Part(key string) *Part { return r.index[key] }

// Reindex rebuilds the index of parts. Call it after decoding a run.
func (r *Run) Reindex() {
	r.index = make(map[string]*Part, len(r.Parts))
	for _, p := range r.Parts {
		r.index[p.Key] = p
	}
}

// Add adds an observation to the series with the given key. Its judge and version must be
// safe to keep. expected is the number of rows to allocate for a new part.
func (r *Run) Add(key string, o *Observation, id ID, request uint64, expected int) {
	if o.Facts.Pair == Unpaired { // a review changes neither the run's time nor whether it is live
		r.Time = max(r.Time, o.Time)
		r.Live = r.Live || !o.History
	}
	p := r.index[key]
	if p == nil {
		if r.index == nil {
			r.Reindex()
		}
		p = &Part{Key: key, Rows: make(Rows, 0, expected)}
		r.Parts = append(r.Parts, p)
		r.index[key] = p
		r.Bytes += partBytes
	}
	if r.Bytes >= MaxRunBytes {
		p.Overflow.add(&o.Counts, o.Facts.Latency)
		return
	}
	p.Rows = append(p.Rows, Row{ID: id, Request: request, Version: o.Version, Judge: o.Judge, Facts: o.Facts})
	row := &p.Rows[len(p.Rows)-1]
	row.setWord(o.Facts.Word)
	if r.Bytes < allReasonsBytes || o.Facts.Outcome == result.Fail || o.Facts.Outcome == result.Error {
		row.setTexts(o.Case, o.shownReason(), o.URL)
	} else {
		row.setTexts(o.Case, "", "")
	}
	r.Bytes += row.bytes()
}

// Renew assigns the rows with these ids to a request that has sent them again, so that Replace keeps them.
func (r *Run) Renew(ids map[ID]struct{}, request uint64) {
	for _, p := range r.Parts {
		for i := range p.Rows {
			if _, again := ids[p.Rows[i].ID]; again {
				p.Rows[i].Request = request
			}
		}
	}
}

// Replace drops other requests' rows for each case and check that this request has. It
// returns the ids of the dropped rows.
func (r *Run) Replace(request uint64) (dropped []ID) {
	earlier := func(row Row) bool { return row.Request != request && row.Case != "" && row.Facts.Weight > 0 }
	if !slices.ContainsFunc(r.Parts, func(p *Part) bool { return slices.ContainsFunc(p.Rows, earlier) }) {
		return nil
	}
	resent := map[[2]string]bool{}
	for _, p := range r.Parts {
		check := p.Check()
		for i := range p.Rows {
			if row := &p.Rows[i]; row.Request == request && row.Facts.Weight > 0 {
				resent[[2]string{check, row.Case}] = true
			}
		}
	}
	for _, p := range r.Parts {
		check := p.Check()
		p.Rows = slices.DeleteFunc(p.Rows, func(row Row) bool {
			replaced := earlier(row) && resent[[2]string{check, row.Case}]
			if replaced {
				dropped = append(dropped, row.ID)
				r.Bytes -= row.bytes()
			}
			return replaced
		})
	}
	return dropped
}

// Seal computes each part's total and judges. Call it when the run completes.
func (r *Run) Seal() {
	for _, p := range r.Parts {
		p.Total, p.Judges = Tally{}, ""
		p.Total.Merge(&p.Overflow)
		for i := range p.Rows {
			row := &p.Rows[i]
			var counts Counts
			counts.set(&row.Facts)
			p.Total.add(&counts, row.Facts.Latency)
			if row.Judge != string(p.Judges) {
				p.Judges = p.Judges.With(row.Judge)
			}
		}
	}
}

// Copy returns a sealed run's numbers and verdicts, to pin as a baseline.
func (r *Run) Copy() *Run {
	c := &Run{Scope: r.Scope, Name: r.Name, Time: r.Time}
	for _, p := range r.Parts {
		part := &Part{Key: p.Key, Rows: slices.Clone(p.Rows), Judges: p.Judges}
		part.Overflow.Merge(&p.Overflow)
		part.Total.Merge(&p.Total)
		for i := range part.Rows {
			part.Rows[i].setTexts(part.Rows[i].Case, "", "")
		}
		c.Parts = append(c.Parts, part)
	}
	c.Reindex()
	return c
}

// Parts are the parts of a sealed run that one group or condition selects.
type Parts []*Part

// Of returns the parts of one check, or all for "".
func (ps Parts) Of(check string) Parts {
	if check == "" {
		return ps
	}
	return slices.DeleteFunc(slices.Clone(ps), func(p *Part) bool { return p.Check() != check })
}

// Total returns the sum of the parts, which the caller must not change, and their judges.
func (ps Parts) Total() (*Tally, Names) {
	if len(ps) == 1 {
		return &ps[0].Total, ps[0].Judges
	}
	total, judges := &Tally{}, Names("")
	for _, p := range ps {
		total.Merge(&p.Total)
		judges = judges.Union(p.Judges)
	}
	return total, judges
}

// Count adds up the parts' results. The run need not be sealed.
func (ps Parts) Count() (total Counts) {
	var one Counts
	for _, p := range ps {
		part := p.Overflow.Counts // add in the same order as Seal and Total, so that rounding is the same
		for i := range p.Rows {
			one.set(&p.Rows[i].Facts)
			part.Add(&one)
		}
		total.Add(&part)
	}
	return total
}

// Version returns the version that most results have.
func (ps Parts) Version() string {
	weights, most := map[string]float64{}, ""
	for _, p := range ps {
		for i := range p.Rows {
			if row := &p.Rows[i]; row.Version != "" {
				weights[row.Version] += row.Facts.Weight
				if weights[row.Version] > weights[most] {
					most = row.Version
				}
			}
		}
	}
	return most
}

// Worst returns the worst rows. If keep is not nil, it filters them.
func (ps Parts) Worst(ranking Ranking, keep func(check string, row *Row) bool) Worst {
	var worst Worst
	for _, p := range ps {
		check := p.Check()
		for i := range p.Rows {
			row := &p.Rows[i]
			if badness, ok := ranking.Badness(&row.Facts); ok && worst.Admits(badness) && (keep == nil || keep(check, row)) {
				worst.Offer(row.Example(check, badness))
			}
		}
	}
	return worst
}

// CountRows returns how many rows the parts have.
func (ps Parts) CountRows() (rows int) {
	for _, p := range ps {
		rows += len(p.Rows)
	}
	return rows
}

// Overflowed reports whether some results have no row.
func (ps Parts) Overflowed() bool {
	return slices.ContainsFunc(ps, func(p *Part) bool { return p.Overflow.Counts.Results > 0 })
}
