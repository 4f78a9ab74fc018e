package formats

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/qualm/qualm/internal/usertext"
)

// syntax is how a file is written, whichever tool wrote it.
type syntax int

const (
	syntaxJSON  syntax = iota
	syntaxTable        // CSV, TSV, or JSON read as rows and columns
	syntaxXML
	syntaxYAML
	syntaxZip
	syntaxProtobuf
)

// reader reads one format in one syntax.
type reader struct {
	format string
	syntax syntax
	// matches reports whether a record, document or header is in this format. It is nil if the
	// syntax alone decides.
	matches func(shape) bool
	read    func(*input, *layout) error
}

// readers lists the readers in the order in which they are tried.
func readers() []reader {
	return []reader{
		{nativeFormat, syntaxJSON, isNative, readNative},
		{"promptfoo", syntaxJSON, isPromptfooRow, readPromptfooRows},
		{"promptfoo", syntaxJSON, isPromptfoo, readPromptfoo},
		{"promptfoo", syntaxYAML, nil, readPromptfooYAML},
		{"promptfoo", syntaxTable, isPromptfooCSV, readPromptfooCSV},
		{"promptfoo", syntaxXML, nil, readJUnit},
		{"junit", syntaxXML, nil, readJUnit},
		{"inspect", syntaxJSON, isInspect, readInspect},
		{"inspect", syntaxZip, nil, readInspectZip},
		{"deepeval", syntaxJSON, isDeepEval, readDeepEval},
		{"langfuse", syntaxJSON, isLangfuseScore, readLangfuseScores},
		{"langfuse", syntaxJSON, isLangfuseTrace, readLangfuseTraces},
		{"langfuse", syntaxTable, isLangfuseScore, readLangfuseCSV},
		{"langsmith", syntaxJSON, isLangSmithFeedback, readLangSmithFeedback},
		{"langsmith", syntaxJSON, isLangSmithWebhook, readLangSmithWebhook},
		{"langsmith", syntaxJSON, isLangSmithRun, readLangSmithRuns},
		{"langsmith", syntaxTable, isLangSmithTable, renamed(langSmithColumn)},
		{"lm-eval", syntaxJSON, isLMEval, readLMEval},
		{"lm-eval", syntaxJSON, isLMEvalSample, readLMEvalSamples},
		{"mlflow", syntaxJSON, isMLflowAssessment, readMLflowAssessments},
		{"mlflow", syntaxJSON, isMLflowTrace, readMLflowTraces},
		{"mlflow", syntaxTable, isMLflowTable, renamed(mlflowColumn)},
		{"phoenix", syntaxJSON, isPhoenix, readPhoenix},
		{"phoenix", syntaxJSON, isPhoenixExperiment, readPhoenixExperiment},
		{"phoenix", syntaxTable, isPhoenixTable, renamed(phoenixColumn)},
		{"otlp", syntaxJSON, isOTLP, readOTLPJSON},
		{"otlp", syntaxProtobuf, nil, readOTLPProtobuf},
		{"ragas", syntaxTable, isRagas, readRagas},
		{tableFormat, syntaxTable, isTable, readTable},
	}
}

// layout is what format detection has found out about the content.
type layout struct {
	shape   shape    // the fields of the first record, or a table's columns
	outline []byte   // JSON: the first record, with one element in each array
	path    []string // JSON: the fields that lead to the records
	table   *table
}

// ErrUnknown is returned for content in no known format.
var ErrUnknown = errors.New("the format is not one that qualm knows")

func unknownFormat(detail string) error {
	return fmt.Errorf("%w%s. It reads %s. For a table, name its columns, as in `qualm push --map score=COLUMN`",
		ErrUnknown, detail, strings.Join(Names(), ", "))
}

var errEmpty = errors.New("it is empty; expected results")

// headSize is how many bytes are read to detect the syntax and find a table's header.
const headSize = 64 << 10

var (
	// A table's header may begin with a bracket too: promptfoo's "[provider] prompt".
	startsJSON = regexp.MustCompile(`^\s*(\{|\[\s*([\[\]{"]|$)|$)`)
	startsXML  = regexp.MustCompile(`^\s*<[?!a-zA-Z]`)
	startsYAML = regexp.MustCompile(`^(\s*(#.*|---)\s*\n)*\s*["']?(evalId|results|config)["']?:\s`)
	// A script's banner, a comment or a Markdown fence may come first. After a quote, the line could be within a cell.
	startsLater = regexp.MustCompile(`^[^"]*?\n(\[?\{(["\r]|(?m:$))|\[(\r|(?m:$))|<\?xml|<testsuite)`)
)

const zipMagic, gzipMagic = "PK\x03\x04", "\x1f\x8b"

// Expands reports whether a body is an archive or YAML. Even a short one can take as much
// memory as the largest request.
func Expands(body []byte) bool {
	switch {
	case mayBeJSON(body):
		return false
	case bytes.HasPrefix(body, []byte(zipMagic)) || bytes.HasPrefix(body, []byte(gzipMagic)):
		return true
	}
	head, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), body[:min(len(body), 2*headSize)]) // it replaces what it cannot decode
	return startsYAML.Match(head)
}

func (in *input) read() error {
	if in.Format != "" && !slices.Contains(Names(), in.Format) {
		return fmt.Errorf("there is no format %s; choose one of %s", usertext.Quote(in.Format), strings.Join(Names(), ", "))
	}
	var magic [4]byte
	_, _ = in.data.ReadAt(magic[:], 0) // the next read reports any error
	switch {
	case string(magic[:]) == zipMagic:
		return in.readSyntax(syntaxZip)
	case string(magic[:2]) == gzipMagic:
		in.unpack = in.gunzip
	}
	head, err := io.ReadAll(io.LimitReader(in.text(), headSize))
	switch {
	case err != nil:
		return err
	case len(head) < headSize && len(bytes.TrimSpace(head)) == 0:
		return errEmpty
	case isProtobuf(head):
		return in.readSyntax(syntaxProtobuf)
	case bytes.IndexByte(head[:min(len(head), 16)], 0) >= 0:
		return unknownFormat(": it is binary, or UTF-16 without a byte-order mark; save it as UTF-8 text")
	case startsJSON.Match(head):
		return in.readJSON()
	case startsXML.Match(head):
		return in.readSyntax(syntaxXML)
	case startsYAML.Match(head):
		return in.readSyntax(syntaxYAML)
	}
	return in.readCSV(head)
}

// isProtobuf detects an OTLP request. Its first tag is a newline byte, and the lengths and
// tags after that include control characters, which text does not have.
func isProtobuf(head []byte) bool {
	return head[0] == '\n' && slices.ContainsFunc(head[:min(len(head), 64)], func(c byte) bool {
		return c < ' ' && c != '\t' && c != '\n' && c != '\r'
	})
}

// candidates returns the readers of a syntax that the options allow. A column mapping
// implies the generic table format.
func (in *input) candidates(s syntax) []reader {
	format := in.Format
	if format == "" && len(in.Map) > 0 {
		format = tableFormat
	}
	return slices.DeleteFunc(readers(), func(r reader) bool { return r.syntax != s || format != "" && r.format != format })
}

func firstMatch(readers []reader, s shape) *reader {
	if i := slices.IndexFunc(readers, func(r reader) bool { return r.matches(s) }); i >= 0 {
		return &readers[i]
	}
	return nil
}

func (in *input) readSyntax(s syntax) error {
	if readers := in.candidates(s); len(readers) > 0 {
		return readers[0].read(in, nil)
	}
	return in.mismatch()
}

func (in *input) mismatch() error {
	if in.Format == "" {
		return errors.New("it is not a table, so --map does not apply; leave it out")
	}
	return fmt.Errorf("it is not in the format %s; leave the format out to have it told from the content", in.Format)
}

func (in *input) readJSON() error {
	layouts, err := in.findLayouts()
	if err != nil || len(layouts) == 0 {
		return err
	}
	for _, l := range layouts {
		// A request may not wrap qualm's own records in an object. That is reported as an unknown field.
		if r := firstMatch(in.candidates(syntaxJSON), l.shape); r != nil && (r.format != nativeFormat || !in.request || l.path == nil) {
			return r.read(in, l)
		}
	}
	if r, l, err := in.findJSONTable(layouts); err != nil {
		return err
	} else if r != nil {
		l.table = in.metered(l.table)
		return r.read(in, l)
	}
	switch {
	case isEmptyPage(layouts[0].shape):
		return in.eachValue([]string{"data"}, func(*jsontext.Decoder) error { return errAfterEmptyPage })
	case in.Format == nativeFormat || in.Format == "" && in.request:
		return readNative(in, layouts[0])
	case in.Format != "":
		return in.mismatch()
	}
	return unknownFormat(": its fields are " + quoteNames(slices.Sorted(maps.Keys(layouts[0].shape))))
}

// isEmptyPage detects an API response that has no results.
func isEmptyPage(s shape) bool { return string(s["data"]) == "[]" && s.hasAny("meta", "nextcursor") }

var errAfterEmptyPage = errors.New("results follow an empty page, which does not show their format; leave that page out")

func quoteNames(names []string) string {
	const most = 12
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, usertext.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
