package formats

import (
	"bufio"
	"strings"
	"unicode/utf8"

	"github.com/qualm/qualm/exporter/result"
)

// xmlText feeds the decoder, which would gather a token of any size. It counts the
// attributes of a tag, and leaves out what a text has beyond maxText.
type xmlText struct {
	*bufio.Reader
	request      bool
	read         int64
	skippedLines int

	place xmlPlace
	// end is what ends the text at this place. It is empty where nothing can be left out.
	end        string
	length     int // of what has been read at this place
	last       byte
	inEntity   bool
	attributes int
}

type xmlPlace uint8

const (
	inText xmlPlace = iota
	afterBracket
	inTag
	inValue
	inOther // a comment, CDATA, a declaration or a directive
)

func (t *xmlText) enter(place xmlPlace, end string) {
	t.place, t.end, t.length, t.inEntity = place, end, 0, false
}

// beginToken keeps afterBracket, because the decoder finds the end of a text by reading the next "<".
func (t *xmlText) beginToken() {
	t.attributes = 0
	if t.place != afterBracket {
		t.enter(inText, "<")
	}
}

// ReadByte is the one method that the decoder calls.
func (t *xmlText) ReadByte() (byte, error) {
	if t.length >= maxText && t.canCut() {
		if err := t.skipToEnd(); err != nil {
			return 0, err
		}
	}
	b, err := t.next()
	if err != nil {
		return 0, err
	}
	t.length, t.last = t.length+1, b
	t.follow(b)
	switch {
	case t.attributes > maxXMLAttributes:
		return 0, errTooManyAttributes
	case t.length > maxXMLName:
		return 0, errXMLNameTooLong
	}
	return b, nil
}

func (t *xmlText) next() (byte, error) {
	t.read++
	b, err := t.Reader.ReadByte()
	if err == nil && t.request && t.read > result.MaxRequest {
		return 0, errXMLTooLong
	}
	return b, err
}

// follow moves to the place that comes after a byte.
func (t *xmlText) follow(b byte) {
	switch t.place {
	case inText, inValue:
		switch {
		case b == '&' || b == ';':
			t.inEntity = b == '&'
		case t.place == inText && b == '<':
			t.enter(afterBracket, "")
		case t.place == inValue && b == t.end[0]:
			t.enter(inTag, "")
		}
	case afterBracket:
		switch {
		case b == '!' && t.isAt("--"):
			t.enter(inOther, "-->")
		case b == '!' && t.isAt("[CDATA["):
			t.enter(inOther, "]]>")
		case b == '!' || b == '?':
			t.enter(inOther, "")
		default:
			t.enter(inTag, "")
		}
	case inTag:
		if b == '"' || b == '\'' {
			t.enter(inValue, string(b))
			t.attributes++
		}
	}
}

func (t *xmlText) isAt(text string) bool {
	ahead, _ := t.Peek(len(text)) // the next read reports any error
	return string(ahead) == text
}

// canCut reports whether this is within a text, but not within a character, an entity or the text's end.
func (t *xmlText) canCut() bool {
	ahead, _ := t.Peek(1) // likewise
	return t.end != "" && len(ahead) == 1 && utf8.RuneStart(ahead[0]) && !t.inEntity && strings.IndexByte(t.end, t.last) < 0
}

func (t *xmlText) skipToEnd() error {
	for t.length = 0; !t.isAt(t.end); {
		b, err := t.next()
		if err != nil {
			return err
		}
		t.skippedLines += count(b == '\n')
	}
	return nil
}
