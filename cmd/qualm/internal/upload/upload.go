// Package upload sends results to a server: none before all have been read, in
// several requests if they are too many for one, and safely again after a failure.
package upload

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/cmd/qualm/internal/api"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
	"github.com/qualm/qualm/exporter/result"
)

// Options say what an upload means and how hard to try.
type Options struct {
	// Partial leaves the upload's runs open.
	Partial bool
	Shard   runs.Shard
	// Retries is how often each request is sent again after a temporary failure.
	Retries int
	// OnRetry, if set, is told of each such failure and of the wait that follows.
	OnRetry func(err error, wait time.Duration)
	// OnSent, if set, is told how many results the server has so far.
	OnSent func(results int)
}

// Upload collects results and then sends them. Close it when done.
type Upload struct {
	Options
	limit int // bytes in a request
	spool spool
	token string // fresh for each upload, so that only a retry counts as a repeat
}

// New returns an empty upload.
func New(o Options) *Upload { return newLimited(o, result.MaxRequest) }

func newLimited(o Options, limit int) *Upload {
	// As JSON a segment is at most about eight times larger, so one fits a request.
	return &Upload{Options: o, limit: limit, spool: spool{segmentSize: limit / 8}, token: rand.Text()}
}

// Add keeps a normalized result for Send.
func (u *Upload) Add(r *result.Result) error { return u.spool.add(r) }

// Close removes what was kept on disk.
func (u *Upload) Close() { u.spool.close() }

var errTooLarge = errors.New("too large for one request")

// Send stores the results. After an error, the reply says what the requests
// before it stored.
func (u *Upload) Send(ctx context.Context, c *client.Client) (api.Stored, error) {
	s := &sender{Upload: u, client: c}
	s.zip, _ = gzip.NewWriterLevel(&s.body, gzip.BestSpeed) // the level is valid
	query := url.Values{}
	err := u.spool.each(func(r *result.Result) error {
		s.write(r)
		if s.size > u.limit {
			return errTooLarge
		}
		return nil
	})
	if errors.Is(err, errTooLarge) {
		query.Set("upload", u.token)
		err = s.sendAllButLast(ctx, query)
	}
	if err != nil {
		return s.reply, err
	}
	if u.Shard.Of > 0 {
		query.Set("shard", u.Shard.String())
	} else if !u.Partial {
		query.Set("complete", "true")
	}
	err = s.send(ctx, query)
	return s.reply, err
}

// sender fills one request after another.
type sender struct {
	*Upload
	client *client.Client
	reply  api.Stored
	sent   int // requests

	body bytes.Buffer
	zip  *gzip.Writer
	size int // before compression
	line []byte
}

func (s *sender) write(r *result.Result) {
	s.line = r.AppendJSON(s.line[:0])
	_, _ = s.zip.Write(s.line) // a buffer takes everything
	s.size += len(s.line)
}

func (s *sender) reset() {
	s.body, s.size = bytes.Buffer{}, 0 // a new one: the transport may still hold the last
	s.zip.Reset(&s.body)
}

// sendAllButLast splits the upload. It derives the ids that the server would
// have, because the server would count identical records anew in each part.
func (s *sender) sendAllButLast(ctx context.Context, query url.Values) error {
	s.reset()
	var ids result.Identifier
	bucket := result.Time(-1)
	return s.spool.each(func(r *result.Result) error {
		if r.Run != "" && sortKey(r) != bucket {
			ids, bucket = result.Identifier{Whole: !s.Partial, Shard: s.Shard.Index}, sortKey(r)
		}
		if s.size >= s.limit/4 { // smaller parts hold the server up less
			if err := s.send(ctx, query); err != nil {
				return err
			}
		}
		if id := ids.Derive(r); id != nil {
			r.ID = string(id)
		}
		s.write(r)
		return nil
	})
}

func (s *sender) send(ctx context.Context, query url.Values) error {
	defer s.reset()
	if err := s.zip.Close(); err != nil {
		return err
	}
	s.sent++
	part, err := s.post(ctx, client.Request{
		Method: http.MethodPost, Path: "results", Query: query, Body: s.body.Bytes(),
		Header: http.Header{
			"Content-Type": {"application/x-ndjson"}, "Content-Encoding": {"gzip"},
			"Idempotency-Key": {fmt.Sprintf("%s-%d", s.token, s.sent)},
		},
	})
	if err != nil {
		return err
	}
	if part.Accepted+part.Duplicates == 0 && s.size > 0 {
		return errors.New("the answer counts no results, so it is not from qualm's API; check --url")
	}
	s.reply.Add(part)
	if s.OnSent != nil {
		s.OnSent(s.reply.Accepted + s.reply.Duplicates)
	}
	return nil
}
