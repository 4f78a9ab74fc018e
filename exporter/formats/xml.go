package formats

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/qualm/qualm/exporter/result"
)

// encoding/xml keeps every open element and every attribute of a tag, at tens of times their size.
const (
	maxXMLDepth      = 256
	maxXMLAttributes = 256
	maxProperties    = 100_000
)

var (
	errXMLTooDeep        = fmt.Errorf("the nesting of the XML is %w of %d levels", ErrTooLarge, maxXMLDepth)
	errTooManyAttributes = fmt.Errorf("an XML element is %w of %d attributes", ErrTooLarge, maxXMLAttributes)
	errTooManyProperties = fmt.Errorf("a test or a suite is %w of %d properties", ErrTooLarge, maxProperties)
	errXMLTooLong        = fmt.Errorf("as UTF-8, the XML is %w of %d MiB; send it with `qualm push`", ErrTooLarge, result.MaxRequest>>20)
)

// xmlTokens reads XML within those limits, for an xml.Decoder to match up and decode.
type xmlTokens struct {
	raw               *xml.Decoder
	text              xmlText
	depth, properties int
	recoded           bool
}

func newXMLTokens(in *input) *xmlTokens {
	x := &xmlTokens{text: xmlText{Reader: bufio.NewReaderSize(in.text(), bufferSize), request: in.request}}
	x.raw = xml.NewDecoder(&x.text)
	x.raw.CharsetReader = x.recode
	return x
}

// recode follows the first declaration of an encoding. Files that were joined repeat it.
func (x *xmlTokens) recode(charset string, _ io.Reader) (io.Reader, error) {
	if x.recoded || strings.HasPrefix(strings.ToLower(charset), "utf") { // decoded already
		return &x.text, nil
	}
	encoding, err := htmlindex.Get(charset)
	if err != nil {
		return nil, err
	}
	x.text.Reader = bufio.NewReaderSize(encoding.NewDecoder().Reader(x.text.Reader), bufferSize)
	x.recoded = true
	return &x.text, nil
}

// Token implements xml.TokenReader.
func (x *xmlTokens) Token() (xml.Token, error) {
	x.text.beginToken()
	token, err := x.raw.RawToken()
	switch token := token.(type) {
	case xml.StartElement:
		x.depth++
		switch token.Name.Local {
		case "testsuite", "testcase":
			x.properties = 0
		case "property":
			x.properties++
		}
	case xml.EndElement:
		x.depth--
	}
	switch {
	case x.depth > maxXMLDepth:
		return nil, errXMLTooDeep
	case x.properties > maxProperties:
		return nil, errTooManyProperties
	}
	return token, err
}

// xmlText counts the attributes of a tag as its bytes are read, since the decoder returns only whole tags.
type xmlText struct {
	*bufio.Reader
	request bool
	read    int64

	place      xmlPlace
	quote      byte // that began the attribute's value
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

// beginToken keeps afterBracket, because the decoder finds the end of a text by reading the next "<".
func (t *xmlText) beginToken() {
	t.attributes = 0
	if t.place != afterBracket {
		t.place = inText
	}
}

// ReadByte is the one method that the decoder calls.
func (t *xmlText) ReadByte() (byte, error) {
	b, err := t.Reader.ReadByte()
	if err != nil {
		return 0, err
	}
	t.read++
	if t.request && t.read > result.MaxRequest {
		return 0, errXMLTooLong
	}
	switch t.place {
	case inText:
		if b == '<' {
			t.place = afterBracket
		}
	case afterBracket:
		t.place = inTag
		if b == '!' || b == '?' {
			t.place = inOther
		}
	case inTag:
		if b == '"' || b == '\'' {
			t.place, t.quote = inValue, b
			t.attributes++
		}
		if t.attributes > maxXMLAttributes {
			return 0, errTooManyAttributes
		}
	case inValue:
		if b == t.quote {
			t.place = inTag
		}
	}
	return b, nil
}
