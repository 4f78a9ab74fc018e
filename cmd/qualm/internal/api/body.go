package api

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter/formats"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

const (
	readStep  = 1 << 20
	maxPooled = 4 << 20
)

var (
	errTooLarge = statusf(http.StatusRequestEntityTooLarge,
		"the request is over the limit of %d MiB after decompression; send smaller ones, or use `qualm push`, which splits a file", result.MaxRequest>>20)
	// An OTLP client drops what gets 408, and sends again what gets 503.
	errStalled = statusf(http.StatusServiceUnavailable, "the rest of the body did not come in time, and nothing of it is stored; send it again")
)

// ingestBuffers has the buffers for reading one request's results. They are pooled.
type ingestBuffers struct {
	body         bytes.Buffer
	held         reservation // for the body
	decodePermit permit      // none for a small body
	source       bufio.Reader
	unzip        gzip.Reader
	request      countedRequest
}

var ingestPool = sync.Pool{New: func() any { return new(ingestBuffers) }}

// countedRequest is a request whose results count towards a budget, since a short body can stand for many.
type countedRequest struct {
	ingest.Request
	budget *budget
	held   reservation
}

// Add has the shape of a reader's emit function.
func (q *countedRequest) Add(r *result.Result) error {
	if err := q.Request.Add(r); err != nil {
		return err
	}
	return q.count(&q.Request)
}

// count reserves a little more than is needed, so that few results touch the shared counter.
func (q *countedRequest) count(request *ingest.Request) error {
	if size := int64(request.Memory()); size > max(q.held.held, readStep) {
		if err := q.held.grow(q.budget, size+smallSize); err != nil {
			return err
		}
	}
	return request.CheckSize()
}

// readBody returns an upload's decompressed body. A large one first waits for a permit to
// decode. The caller releases the buffers, after an error too.
func (c *call) readBody() (*ingestBuffers, error) {
	limits := &c.api.limits.uploads
	in, err := c.receive(limits)
	if err == nil && (in.body.Len() > smallSize || formats.Expands(in.body.Bytes())) {
		// What has arrived whole is stored even if its sender does not wait for the answer.
		err = in.decodePermit.acquire(context.WithoutCancel(c.Context()), &limits.decoding)
	}
	return in, err
}

// receive is readBody for any kind of request, without the permit.
func (c *call) receive(limits *bodyLimits) (*ingestBuffers, error) {
	in := ingestPool.Get().(*ingestBuffers)
	in.body.Reset()
	in.request.budget = limits.decoded
	if c.ContentLength > result.MaxRequest {
		return in, errTooLarge
	}
	encoding := strings.ToLower(c.Header.Get("Content-Encoding"))
	if encoding != "" && encoding != "identity" && encoding != "gzip" && encoding != "x-gzip" {
		return in, statusf(http.StatusUnsupportedMediaType, "the Content-Encoding %s is not supported; send gzip or none", usertext.Quote(encoding))
	}
	in.source.Reset(http.MaxBytesReader(c.w, c.Body, result.MaxRequest))
	err := in.unpack(c, encoding, limits.bodies)
	busy := err != nil && !errors.Is(err, errStalled) && classify(err).status == http.StatusServiceUnavailable
	if busy && (in.body.Len() > 0 || c.Header.Get("Expect") == "") {
		in.body = bytes.Buffer{}
		in.held.release()
		_, _ = in.source.WriteTo(io.Discard) // many clients read the response only after sending the whole body
	}
	return in, err
}

func (in *ingestBuffers) unpack(c *call, encoding string, bodies *budget) error {
	announced := min(c.ContentLength, maxPooled)
	if err := in.held.grow(bodies, announced); err != nil {
		return err
	}
	in.body.Grow(int(max(announced, 0)) + bytes.MinRead)
	source := io.Reader(&in.source)
	// A .gz file is often posted as it is, with no header to say so.
	magic, err := in.source.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return readError(err)
	}
	if string(magic) == "\x1f\x8b" || strings.HasSuffix(encoding, "gzip") {
		if err := in.unzip.Reset(source); errors.Is(err, os.ErrDeadlineExceeded) {
			return errStalled
		} else if err != nil {
			return statusf(http.StatusBadRequest, "the body is not the gzip that its header says: %v", err)
		}
		source = &in.unzip
	}
	return in.read(source, bodies)
}

func (in *ingestBuffers) read(source io.Reader, bodies *budget) error {
	for {
		n, err := in.body.ReadFrom(io.LimitReader(source, readStep))
		switch {
		case in.body.Len() > result.MaxRequest:
			return errTooLarge
		case err != nil:
			return readError(err)
		}
		if err := in.held.grow(bodies, int64(in.body.Len())); err != nil || n < readStep {
			return err
		}
		in.growBuffer()
	}
}

// growBuffer doubles the buffer, but goes straight to the largest size for the last step.
func (in *ingestBuffers) growBuffer() {
	const step = readStep + bytes.MinRead
	if in.body.Available() >= step {
		return
	}
	size := 2 * in.body.Len()
	if size > result.MaxRequest/2 {
		size = result.MaxRequest
	}
	in.body = *bytes.NewBuffer(append(make([]byte, 0, size+step), in.body.Bytes()...))
}

// store stores the results that have been read. It lets go of a large body first, since judging them takes memory too.
func (c *call) store(in *ingestBuffers, sending ingest.Sending) (*engine.Output, error) {
	if in.body.Cap() > 2*maxPooled {
		in.body = bytes.Buffer{}
	}
	upload := service.Pack(&in.request.Request, sending)
	in.decodePermit.release()
	return c.project.Results.Store(c.Context(), upload)
}

func readError(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errTooLarge
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errStalled
	}
	return statusf(http.StatusBadRequest, "the body is cut off or damaged, and nothing of it is stored: %v", err)
}

func (in *ingestBuffers) release() {
	in.held.release()
	in.request.held.release()
	in.decodePermit.release()
	in.source.Reset(nil)
	if in.body.Cap() <= 2*maxPooled && in.request.Size() <= maxPooled {
		ingestPool.Put(in)
	}
}
