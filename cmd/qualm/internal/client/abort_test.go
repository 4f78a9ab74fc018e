package client

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func FuzzAnswerBody(f *testing.F) {
	f.Add("", 0, "the store is damaged")
	f.Add("{}\n", 100_000, "two\nlines")
	f.Add("x", lookahead, strings.Repeat("é", 5000))
	f.Fuzz(func(t *testing.T, part string, times int, reason string) {
		answer := strings.Repeat(part, min(max(times, 0), 1<<20/(len(part)+1)))
		if strings.Contains(answer, abortMark) {
			t.Skip()
		}
		for _, end := range []error{io.EOF, io.ErrUnexpectedEOF} {
			read := func(sent string) (string, error) {
				body := io.MultiReader(iotest.HalfReader(strings.NewReader(sent)), iotest.ErrReader(end))
				got, err := io.ReadAll(newAnswerBody(io.NopCloser(body)))
				return string(got), err
			}
			if got, err := read(answer); got != answer || (err == nil) != errors.Is(end, io.EOF) {
				t.Errorf("with no notice and %v, read %d of %d bytes and %v", end, len(got), len(answer), err)
			}
			notice := AbortNotice(errors.New(reason))
			got, err := read(answer + notice)
			if cut, ok := errors.AsType[*AbortError](err); got != answer || !ok || abortMark+cut.Reason+"\n" != notice {
				t.Errorf("with a notice and %v, read %d of %d bytes and %v", end, len(got), len(answer), err)
			}
		}
	})
}
