package engine

import (
	"cmp"

	"github.com/qualm/qualm/bridge/dedup"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/refusal"
	"github.com/qualm/qualm/bridge/review"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/source"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// ingester takes results in: it drops duplicates, and counts the rest in their series, their runs and the rules that watch them.
type ingester struct {
	*common
	series   *SeriesSet
	runs     *runs.Store
	rules    *RuleSet
	ids      *dedup.Set
	reviews  review.Verdicts
	counters Counters
	// key is scratch space, which spares allocations for each result.
	key   []byte
	ahead lookahead
}

// uploadState is what the ingester keeps while it goes through one upload.
type uploadState struct {
	*ingest.Upload
	// request is the same for the parts of one file.
	request    uint64
	identifier result.Identifier
	// resent has the duplicates that belong to runs.
	resent map[series.ID]struct{}
	// run is the last one that was added to.
	run *runs.Run
	// reservedRows is how many rows new parts of runs have been given room for.
	reservedRows int
	rowCounts    rowCounts
	// leftOutOf has the groups of the last series that there was no room for, and leftOutKey its key.
	leftOutOf  []*rules.Group
	leftOutKey string
	// rejected counts the results that format 1 drops at the series limit.
	rejected    int
	observation series.Observation
}

// largeBatch is the size in bytes from which an upload's scratch space is let go of at once.
const largeBatch = 1 << 20

// upload takes in one request's results, or refuses them all.
func (in *ingester) upload(u *ingest.Upload) *refusal.Error {
	hasKey := u.Key != (series.ID{})
	if hasKey && in.ids.Has(u.Key) {
		for i := range u.Count {
			in.out.Skipped = append(in.out.Skipped, i)
		}
		in.count(u, 0)
		return nil
	}
	if err := cmp.Or(in.checkSeriesLimit1(u), in.runs.CheckRoom(u.Runs)); err != nil {
		return err
	}
	if err := in.needRuns(u.Runs); err != nil {
		return err
	}
	if hasKey {
		in.ids.Add(u.Key, in.env.Now)
	}

	state := in.beginUpload(u)
	state.identifier = result.Identifier{Whole: u.Whole(), Shard: u.Shard.Index, Expected: u.Count}
	index, size := 0, 0
	for rest := range u.Results.Batches() {
		size += len(rest)
		for rest != "" {
			var chunk []pendingResult
			chunk, rest = in.readAhead(rest, &state.identifier)
			for i := range chunk {
				in.addOrSkip(&chunk[i], index, state)
				index++
			}
		}
	}
	if size >= largeBatch {
		// Judging the runs takes memory too, and what was read ahead would keep the whole batch.
		state.identifier, state.rowCounts, in.ahead = result.Identifier{}, nil, lookahead{}
	}
	in.finishRuns(state)
	in.count(u, state.rejected)
	return nil
}

func (in *ingester) beginUpload(u *ingest.Upload) *uploadState {
	in.env.Uploads++
	// Whether a review is an ordinary result must not depend on its place in a file.
	if u.Reviews {
		for _, r := range u.Results.All() {
			if s := in.findSeries(r); !r.Human && !r.Simulated && (s != nil || !in.series.isFull()) {
				in.series.markJudged(in.seriesOf(r, s))
			}
		}
	}
	return &uploadState{Upload: u, request: cmp.Or(u.Token, in.seq), rowCounts: in.countRows(u)}
}

func (in *ingester) addOrSkip(p *pendingResult, index int, u *uploadState) {
	r, id, s := &p.Result, p.id, p.series
	if s == nil { // an earlier result of the chunk may have made it
		s = in.findSeries(r)
	}
	noRoom := s == nil && !r.Simulated && in.series.isFull()
	if noRoom && in.Format < 2 && u.Lenient {
		in.out.Skipped = append(in.out.Skipped, index)
		u.rejected++
		return
	}
	if u.Source != "" {
		in.ids.Add(source.ResultID(u.Source, r.ID), in.env.Now)
	}
	switch {
	case id != (series.ID{}) && !in.ids.Add(id, in.env.Now):
		in.out.Skipped = append(in.out.Skipped, index)
		u.noteResent(r, id)
	case noRoom:
		in.leaveOut(index, r, u)
	default:
		in.add(r, id, s, u)
	}
}

func (u *uploadState) noteResent(r *result.Result, id series.ID) {
	if r.Run == "" {
		return
	}
	if u.resent == nil {
		u.resent = map[series.ID]struct{}{}
	}
	u.resent[id] = struct{}{}
}

// count puts what became of an upload in the output and the counters.
func (in *ingester) count(u *ingest.Upload, rejected int) {
	out := in.out
	out.Accepted, out.Duplicates = u.Count-len(out.Skipped), len(out.Skipped)-rejected
	in.counters.Accepted += uint64(out.Accepted)
	in.counters.Duplicates += uint64(out.Duplicates)
	in.counters.History += uint64(out.History)
	in.counters.LeftOut += uint64(len(out.LeftOut))
	for _, key := range u.Runs {
		if run := in.runs.Get(key); run != nil && run.Open {
			out.OpenRuns++
		}
	}
}

// identify returns the hash under which a result is remembered, if it has one.
func (in *ingester) identify(r *result.Result, identifier *result.Identifier) series.ID {
	if r.ID == "" && r.Run == "" {
		return series.ID{}
	}
	key := append(append(in.key[:0], r.Subject...), result.Separator...)
	key = append(append(key, r.Check...), result.Separator...)
	prefix := len(key)
	in.key = append(append(key, r.ID...), identifier.Derive(r)...)
	if len(in.key) == prefix {
		return series.ID{}
	}
	return dedup.Hash(in.key)
}

// findSeries returns a result's series, or nil. It leaves the series' key in in.key.
func (in *ingester) findSeries(r *result.Result) *seriesState {
	in.key = series.AppendKey(in.key[:0], r, in.Settings.Slices)
	return in.series.byKey[string(in.key)]
}

// seriesOf returns the series that findSeries has found, or makes it.
func (in *ingester) seriesOf(r *result.Result, found *seriesState) *seriesState {
	if found != nil {
		return found
	}
	return in.addSeries(string(series.AppendKey(in.key[:0], r, in.Settings.Slices)))
}

func (in *ingester) addSeries(key string) *seriesState {
	s := in.series.add(key)
	s.Touched = in.env.Now
	in.rules.link(s)
	return s
}

// add counts one new result in its series, its run and the rules that watch it. s is nil if the series is new.
func (in *ingester) add(r *result.Result, id series.ID, s *seriesState, u *uploadState) {
	now, o := in.env.Now, &u.observation
	r.Time = r.TimeOn(now)
	in.observe(o, r)
	if o.History {
		in.out.History++
	} else if u.Imported {
		o.History, o.Recent = true, true
	}
	if r.Simulated {
		return
	}
	if r.Human && in.series.judged[subjectCheck{r.Subject, r.Check}] {
		in.pairReview(r, "", u)
		return
	}

	s = in.seriesOf(r, s)
	if !r.Human {
		in.series.markJudged(s)
	}
	if o.Yes != "" && s.Yes == "" {
		in.noteFirstAnswer(s, o.Yes)
	}
	s.Touched = now
	s.Add(o, in.env.Calendar.Day(r.Time))
	if !o.History {
		s.Arrived = in.env.Uptime()
	}
	if r.Run != "" {
		in.addToRun(s, o, id, u)
	}
	if fresh := o.Sampled() &^ s.Sampled; fresh != 0 {
		s.Sampled |= fresh
		in.rules.linkMeasures(s, fresh)
		in.tellAssumption(s)
	}
	s.links.Observe(&s.Series, o)
	in.pairReview(r, s.Key, u)
}

// pairReview counts a person's and a judge's verdicts on one case in the judge's series, if some rule measures disagreement.
func (in *ingester) pairReview(r *result.Result, seriesKey string, u *uploadState) {
	if !in.rules.comparesReviews {
		return
	}
	pair, paired := in.reviews.Add(r, seriesKey)
	if !paired {
		return
	}
	s := in.series.byKey[in.series.currentKey(pair.Series)]
	if s == nil {
		return
	}
	var o series.Observation
	o.ObservePair(&result.Result{Check: s.Check, Case: r.Case, Reason: r.Reason, URL: r.URL, Time: pair.Time}, pair.Kind, in.env.Now)
	o.History = o.History || u.Imported
	if in.runs.Get(runs.Key{Scope: s.Scope, Name: r.Run}) != nil && r.Suite == s.Suite && r.Env == s.Env {
		o.Run = r.Run
		in.addToRun(s, &o, series.ID{}, u)
	}
	s.links.ObserveReview(&s.Series, &o)
}
