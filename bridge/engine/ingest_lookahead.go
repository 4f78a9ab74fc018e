package engine

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// chunkSize is how many results are read ahead.
const chunkSize = 32

// pendingResult is a result that is about to be counted.
type pendingResult struct {
	result.Result
	id series.ID
	// series is nil if it did not exist when the result was read.
	series *seriesState
}

// lookahead is the scratch space of readAhead.
type lookahead struct {
	results [chunkSize]pendingResult
	// sum keeps the compiler from dropping the reads.
	sum uint64
}

// readAhead decodes the next few results, and reads the memory that counting them will need. It changes no state.
//
// With many series, nearly each of those reads is a cache miss. In a short loop
// over several results, the processor waits for the misses together and not in turn.
func (in *ingester) readAhead(batch result.Batch, identifier *result.Identifier) (chunk []pendingResult, rest result.Batch) {
	chunk = in.ahead.results[:0]
	for len(chunk) < chunkSize && batch != "" {
		chunk = chunk[:len(chunk)+1]
		p := &chunk[len(chunk)-1]
		batch = batch.Next(&p.Result)
		p.id = in.identify(&p.Result, identifier)
	}
	for i := range chunk {
		chunk[i].series = in.findSeries(&chunk[i].Result)
	}
	for i := range chunk {
		in.ahead.sum += in.ids.Prefetch(chunk[i].id)
	}
	for i := range chunk {
		if s := chunk[i].series; s != nil {
			in.ahead.sum += s.Prefetch() + s.links.Prefetch(0)
		}
	}
	for i := range chunk {
		if s := chunk[i].series; s != nil && chunk[i].Latency.Valid {
			in.ahead.sum += s.PrefetchLatency(chunk[i].Latency.Value)
		}
	}
	for depth := 1; depth < rules.PrefetchDepth; depth++ {
		for i := range chunk {
			if s := chunk[i].series; s != nil && chunk[i].Run == "" {
				in.ahead.sum += s.links.Prefetch(depth)
			}
		}
	}
	return chunk, batch
}
