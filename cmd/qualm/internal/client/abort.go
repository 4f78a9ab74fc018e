package client

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/qualm/qualm/internal/usertext"
)

const (
	abortMark = "\nqualm broke off this answer: "
	maxReason = 1000
	// lookahead is longer than any AbortNotice.
	lookahead = 2 * maxReason
)

// AbortNotice is the last line that a server sends before it breaks off an answer.
// It is in the body, since an HTTP trailer would make the answer look whole.
func AbortNotice(reason error) string {
	return abortMark + strings.ReplaceAll(usertext.Cut(reason.Error(), maxReason), "\n", " ") + "\n"
}

// answerBody turns an AbortNotice into a read error. It holds back the last bytes until it
// knows whether they are one.
type answerBody struct {
	io.Closer
	ahead *bufio.Reader
	// Once the end has been read, rest has the bytes before it that are still to be returned.
	rest []byte
	end  error
}

func newAnswerBody(body io.ReadCloser) *answerBody {
	return &answerBody{Closer: body, ahead: bufio.NewReaderSize(body, 64<<10)}
}

func (b *answerBody) Read(p []byte) (int, error) {
	if b.end == nil {
		b.rest, b.end = b.ahead.Peek(lookahead + 1)
		if b.end == nil {
			return b.ahead.Read(p[:min(len(p), b.ahead.Buffered()-lookahead)])
		}
		b.findNotice()
	}
	if len(b.rest) == 0 {
		return 0, b.end
	}
	n := copy(p, b.rest)
	b.rest = b.rest[n:]
	return n, nil
}

// findNotice also looks after a clean end, since a proxy may have hidden the abort.
func (b *answerBody) findNotice() {
	at := bytes.LastIndex(b.rest, []byte(abortMark))
	if at < 0 {
		return
	}
	if reason, after, _ := bytes.Cut(b.rest[at+len(abortMark):], []byte("\n")); len(after) == 0 {
		b.rest, b.end = b.rest[:at], &AbortError{string(reason)}
	}
}

// AbortError is a server's reason for breaking off an answer.
type AbortError struct{ Reason string }

func (e *AbortError) Error() string { return "the server broke off its answer: " + e.Reason }

// Explain returns the server's reason if it aborted a body from Open, and otherwise err. A
// parser may fail on half a record before it reaches the notice.
func Explain(body io.Reader, err error) error {
	if err == nil {
		return nil
	}
	_, end := io.CopyN(io.Discard, body, lookahead)
	if cut, ok := errors.AsType[*AbortError](end); ok {
		return cut
	}
	return err
}
