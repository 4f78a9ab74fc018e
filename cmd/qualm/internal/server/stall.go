package server

import (
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	// stallTimeout is how long a client may neither send its body nor take its answer.
	stallTimeout = 10 * time.Second
	// writeStep is how much of an answer a client must take in that time.
	writeStep = 32 << 10
)

// dropStalled ends the requests of clients that have stopped, which frees what
// their handlers hold. Only time spent waiting for the client counts, and the
// wait starts anew after each step, so a slow client can take an answer of any size.
func dropStalled(handler http.Handler, timeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t := &timedResponse{ResponseWriter: w, control: *http.NewResponseController(w), timeout: timeout}
		if r.ContentLength != 0 {
			t.body = timedBody{ReadCloser: r.Body, timedResponse: t, until: time.Now().Add(requestTimeout), unread: true}
			r = new(*r) // net/http looks at the type of the original's body
			r.Body = &t.body
		}
		handler.ServeHTTP(t, r)
		t.beginWrite() // for what is still buffered
	})
}

// timedResponse is a ResponseWriter whose writes time out. Setting a deadline fails only on a
// closed connection, which the next read or write reports.
type timedResponse struct {
	http.ResponseWriter
	control http.ResponseController
	timeout time.Duration
	until   time.Time // the handler's own deadline for the whole answer, if it has set one
	body    timedBody
}

func (t *timedResponse) deadline(until time.Time) time.Time {
	next := time.Now().Add(t.timeout)
	if !until.IsZero() && until.Before(next) {
		return until
	}
	return next
}

func (t *timedResponse) beginWrite() {
	_ = t.control.SetWriteDeadline(t.deadline(t.until))
	if t.body.unread { // net/http waits for the rest of the body before it answers
		_ = t.control.SetReadDeadline(t.deadline(t.body.until))
		t.body.unread = false
	}
}

// endWrite lifts the deadline, because HTTP/2 would enforce it while the handler works.
func (t *timedResponse) endWrite() { _ = t.control.SetWriteDeadline(t.until) }

func (t *timedResponse) Write(data []byte) (written int, err error) {
	defer t.endWrite()
	for {
		t.beginWrite()
		n, err := t.ResponseWriter.Write(data[written:min(len(data), written+writeStep)])
		written += n
		if err != nil || written == len(data) {
			return written, err
		}
	}
}

// Flush implements http.Flusher.
func (t *timedResponse) Flush() {
	defer t.endWrite()
	t.beginWrite()
	_ = t.control.Flush() // the next write fails too
}

// SetWriteDeadline is what http.ResponseController calls for a handler.
func (t *timedResponse) SetWriteDeadline(until time.Time) error {
	t.until = until
	return nil
}

// timedBody is a request's body whose reads time out.
type timedBody struct {
	io.ReadCloser
	timedResponse *timedResponse
	until         time.Time // when all of it must have come
	// unread is false after the last read. From then on, net/http would treat an expired read
	// deadline as a disconnect.
	unread bool
}

func (b *timedBody) Read(p []byte) (int, error) {
	if !b.unread {
		return b.ReadCloser.Read(p)
	}
	_ = b.timedResponse.control.SetReadDeadline(b.timedResponse.deadline(b.until))
	n, err := b.ReadCloser.Read(p)
	b.unread = err == nil
	if b.unread {
		_ = b.timedResponse.control.SetReadDeadline(b.until)
	} else if errors.Is(err, io.EOF) {
		_ = b.timedResponse.control.SetReadDeadline(time.Time{})
	}
	return n, err
}
