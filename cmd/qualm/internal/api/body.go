package api

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/exporter/result"
)

const (
	// maxBodyBytes bounds the bodies that all requests together hold in memory.
	maxBodyBytes = 4 * result.MaxRequest
	// A small request is never refused, nor kept waiting, for the sake of large ones.
	smallBody = 64 << 10
	readStep  = 1 << 20
	maxPooled = 4 << 20
)

var (
	errTooLarge = statusf(http.StatusRequestEntityTooLarge,
		"the request is over the limit of %d MiB after decompression; send smaller ones, or use `qualm push`, which splits a file", result.MaxRequest>>20)
	errBusy = statusf(http.StatusServiceUnavailable, "the requests being read are at their limit of %d MiB together; try again", maxBodyBytes>>20)
)

// intake is the memory that taking in results needs. It is reused from request to request.
type intake struct {
	body    bytes.Buffer
	held    int64 // of API.bodyBytes
	turn    *turn // nil for a small body
	source  bufio.Reader
	unzip   gzip.Reader
	request engine.Request
}

var intakes = sync.Pool{New: func() any { return new(intake) }}

// readBody returns the request's body, unpacked, once a processor is free for it.
// The caller releases the intake, after an error too.
func (c *call) readBody() (*intake, error) {
	in := intakes.Get().(*intake)
	in.body.Reset()
	if c.ContentLength > result.MaxRequest {
		return in, errTooLarge
	}
	encoding := strings.ToLower(c.Header.Get("Content-Encoding"))
	if encoding != "" && encoding != "identity" && encoding != "gzip" && encoding != "x-gzip" {
		return in, statusf(http.StatusUnsupportedMediaType, "the Content-Encoding %s is not supported; send gzip or none", result.Quote(encoding))
	}
	in.source.Reset(http.MaxBytesReader(c.w, c.Body, result.MaxRequest))
	err := in.unpack(c, encoding)
	if errors.Is(err, errBusy) && (in.body.Len() > 0 || c.Header.Get("Expect") == "") {
		in.body = bytes.Buffer{}
		in.letGo(c.api)
		_, _ = in.source.WriteTo(io.Discard) // many clients look for the answer only once they have sent all
	}
	// Were all large bodies worked on at once, ticks, pages and refusals would wait behind every one of them.
	if err == nil && in.body.Len() > smallBody {
		c.api.turns <- struct{}{}
		in.turn = &turn{c.w, c.api.turns}
		c.w = in.turn
	}
	return in, err
}

func (in *intake) unpack(c *call, encoding string) error {
	announced := min(c.ContentLength, maxPooled)
	if !in.hold(c.api, announced) {
		return errBusy
	}
	in.body.Grow(int(max(announced, 0)) + bytes.MinRead)
	source := io.Reader(&in.source)
	// A .gz file is often posted as it is, with no header to say so.
	if magic, _ := in.source.Peek(2); string(magic) == "\x1f\x8b" || strings.HasSuffix(encoding, "gzip") {
		if err := in.unzip.Reset(source); err != nil {
			return statusf(http.StatusBadRequest, "the body is not the gzip that its header says: %v", err)
		}
		source = &in.unzip
	}
	return in.read(c.api, source)
}

func (in *intake) read(a *API, source io.Reader) error {
	for {
		n, err := in.body.ReadFrom(io.LimitReader(source, readStep))
		_, tooLarge := errors.AsType[*http.MaxBytesError](err)
		switch {
		case tooLarge || in.body.Len() > result.MaxRequest:
			return errTooLarge
		case err != nil:
			return statusf(http.StatusBadRequest, "the body is cut off or damaged, and nothing of it is stored: %v", err)
		case !in.hold(a, int64(in.body.Len())):
			return errBusy
		case n < readStep:
			return nil
		}
	}
}

// hold counts the body as being of a size at least, and reports whether there is room for that.
func (in *intake) hold(a *API, size int64) bool {
	if size <= max(in.held, smallBody) {
		return true
	}
	more := size - in.held
	in.held = size
	return a.bodyBytes.Add(more) <= maxBodyBytes
}

func (in *intake) letGo(a *API) {
	if in.held > 0 {
		a.bodyBytes.Add(-in.held)
		in.held = 0
	}
}

// turn is one of API.turns. It ends at the latest when the answer begins, since a caller may be slow to read that.
type turn struct {
	http.ResponseWriter
	of chan struct{} // nil once it has ended
}

func (t *turn) WriteHeader(status int) {
	t.end()
	t.ResponseWriter.WriteHeader(status)
}

func (t *turn) end() {
	if t != nil && t.of != nil {
		<-t.of
		t.of = nil
	}
}

func (in *intake) release(a *API) {
	in.letGo(a)
	in.turn.end()
	in.turn = nil
	if in.source.Reset(nil); in.body.Cap() <= 2*maxPooled && in.request.Size() <= maxPooled {
		intakes.Put(in)
	}
}
