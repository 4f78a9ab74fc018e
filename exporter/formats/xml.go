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
	// maxXMLName limits what cannot be cut. It leaves room to find a place to cut a text.
	maxXMLName = 2 * maxText
)

var (
	errXMLTooDeep        = fmt.Errorf("the nesting of the XML is %w of %d levels", ErrTooLarge, maxXMLDepth)
	errTooManyAttributes = fmt.Errorf("an XML element is %w of %d attributes", ErrTooLarge, maxXMLAttributes)
	errTooManyProperties = fmt.Errorf("a test or a suite is %w of %d properties", ErrTooLarge, maxProperties)
	errXMLNameTooLong    = fmt.Errorf("a name or a declaration in the XML is %w of %d MiB", ErrTooLarge, maxXMLName>>20)
	errXMLTooLong        = fmt.Errorf("as UTF-8, the XML is %w of %d MiB; send it with `qualm push`", ErrTooLarge, result.MaxRequest>>20)
)

// xmlTokens reads XML within those limits, for an xml.Decoder to match up and decode.
type xmlTokens struct {
	raw               *xml.Decoder
	text              xmlText
	depth, properties int
	problemText       int // the bytes of text since a test's failure, error or skip began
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

// line returns the number of the line that is being read.
func (x *xmlTokens) line() int {
	line, _ := x.raw.InputPos()
	return line + x.text.skippedLines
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
		case "failure", "error", "skipped":
			x.problemText = 0
		}
	case xml.CharData:
		if x.problemText > maxText { // the decoder would join all the pieces
			return token[:0], err
		}
		x.problemText += len(token)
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
