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
	cutMark   = "\nqualm broke off this answer: "
	maxReason = 1000
	// heldBack is more than any CutNotice.
	heldBack = 2 * maxReason
)

// CutNotice is the last line that a server sends before it breaks off an answer.
// It is in the body, since an HTTP trailer would make the answer look whole.
func CutNotice(reason error) string {
	return cutMark + strings.ReplaceAll(usertext.Cut(reason.Error(), maxReason), "\n", " ") + "\n"
}

// answerBody turns a CutNotice into the error of reading. It holds back the
// last bytes until it knows whether they are one.
type answerBody struct {
	io.Closer
	ahead *bufio.Reader
	// Once the end is in sight, rest is what comes before it.
	rest []byte
	end  error
}

func newAnswerBody(body io.ReadCloser) *answerBody {
	return &answerBody{Closer: body, ahead: bufio.NewReaderSize(body, 64<<10)}
}

func (b *answerBody) Read(p []byte) (int, error) {
	if b.end == nil {
		if b.rest, b.end = b.ahead.Peek(heldBack + 1); b.end == nil {
			return b.ahead.Read(p[:min(len(p), b.ahead.Buffered()-heldBack)])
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

// findNotice looks even after a clean end, which a proxy may have made.
func (b *answerBody) findNotice() {
	at := bytes.LastIndex(b.rest, []byte(cutMark))
	if at < 0 {
		return
	}
	if reason, after, _ := bytes.Cut(b.rest[at+len(cutMark):], []byte("\n")); len(after) == 0 {
		b.rest, b.end = b.rest[:at], &CutError{string(reason)}
	}
}

// CutError is a server's reason for breaking off an answer.
type CutError struct{ Reason string }

func (e *CutError) Error() string { return "the server broke off its answer: " + e.Reason }

// Explain returns the server's reason if it broke off the body that Open gave,
// and otherwise err. Whoever parses a body may meet half a record first.
func Explain(body io.Reader, err error) error {
	if err == nil {
		return nil
	}
	_, end := io.CopyN(io.Discard, body, heldBack)
	if cut, ok := errors.AsType[*CutError](end); ok {
		return cut
	}
	return err
}
