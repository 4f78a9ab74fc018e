package jsonscan

import (
	"bytes"

	"golang.org/x/text/transform"
)

var nonFinite = [][]byte{[]byte("NaN"), []byte("Infinity"), []byte("-Infinity")}

// QuoteNonFinite puts quotes around the bare NaN and Infinity that Python
// writes and JSON parsers refuse. Text inside strings is left alone.
func QuoteNonFinite(data []byte) []byte {
	quoted, _, _ := transform.Bytes(&NonFiniteQuoter{}, data) // the quoter never fails
	return quoted
}

// NonFiniteQuoter does to a stream what QuoteNonFinite does to a buffer.
type NonFiniteQuoter struct{ inString, escaped bool }

// Reset implements transform.Transformer.
func (q *NonFiniteQuoter) Reset() { *q = NonFiniteQuoter{} }

// Transform implements transform.Transformer.
func (q *NonFiniteQuoter) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for {
		plain := q.plain(src[read:min(len(src), read+len(dst)-written)])
		copy(dst[written:], src[read:read+plain])
		written, read = written+plain, read+plain
		rest := src[read:]
		switch {
		case len(rest) == 0:
			return written, read, nil
		case len(dst)-written < len(`"-Infinity"`):
			return written, read, transform.ErrShortDst
		case len(rest) < len("-Infinity") && !atEOF:
			return written, read, transform.ErrShortSrc
		}
		word, quote := rest[:1], ""
		for _, candidate := range nonFinite {
			if bytes.HasPrefix(rest, candidate) {
				word, quote = candidate, `"`
			}
		}
		written += copy(dst[written:], quote)
		written += copy(dst[written:], word)
		written += copy(dst[written:], quote)
		read += len(word)
	}
}

// plain returns how much of src comes before a byte that may begin a bare word.
func (q *NonFiniteQuoter) plain(src []byte) int {
	for i, c := range src {
		switch {
		case q.escaped:
			q.escaped = false
		case c == '"':
			q.inString = !q.inString
		case q.inString:
			q.escaped = c == '\\'
		case c == 'N' || c == 'I' || c == '-':
			return i
		}
	}
	return len(src)
}
