package service

import (
	"context"
	"iter"

	"github.com/qualm/qualm/bridge/archive"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/gate"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/exporter/result"
)

// Results stores results, and reads them back.
type Results struct{ project *project.Project }

// Pack sorts and compresses a request's results for Store. It is a step of its
// own so that a caller can limit how many run at once.
func Pack(request *ingest.Request, sending ingest.Sending) *ingest.Upload {
	return request.Upload(sending)
}

// Store stores and judges results. They are durable when it returns nil.
func (s Results) Store(ctx context.Context, upload *ingest.Upload) (*engine.Output, error) {
	return s.project.Submit(ctx, &engine.Entry{Upload: upload})
}

// Gate judges a candidate by the project's rules and baselines, and stores nothing.
func (s Results) Gate(ctx context.Context, candidate *gate.Candidate) (*gate.Report, error) {
	return candidate.Judge(ctx, s.project.Read)
}

// Uploads yields the uploads that arrived from a time on and stored something, in order.
func (s Results) Uploads(since result.Time) iter.Seq2[archive.Upload, error] {
	applied, _ := position(s.project)
	return s.project.Archive.Uploads(since, applied)
}

// All yields the stored results that arrived from a time on, in order of arrival
// and with their times filled in. A result is valid until the next is yielded.
func (s Results) All(since result.Time) iter.Seq2[*result.Result, error] {
	return func(yield func(*result.Result, error) bool) {
		for upload, err := range s.Uploads(since) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range upload.Stored(upload.Skipped) {
				r.Time = r.TimeOn(upload.Arrival)
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}
