package formats

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// maxTitleLines is how many lines are searched for the header.
const maxTitleLines = 30

// csvHeader is a line that may be the header, read with one delimiter.
type csvHeader struct {
	names     []string
	delimiter rune
	offset    int
	line      int
	reader    *reader
	known     int // how many names are those of fields
	words     int // how many are neither empty nor numbers
}

func newCSVReader(r io.Reader, delimiter rune) *csv.Reader {
	c := csv.NewReader(r)
	c.Comma, c.FieldsPerRecord, c.ReuseRecord, c.TrimLeadingSpace = delimiter, -1, true, delimiter != '\t'
	return c
}

func (in *input) readCSV(head []byte) error {
	// Excel's "Macintosh" CSV ends its lines in a carriage return alone.
	end := bytes.IndexAny(head, "\r\n")
	mac := end >= 0 && head[end] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(head[end:], "\r"), []byte("\n"))
	if mac {
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
	}
	readers := in.candidates(syntaxTable)
	if len(readers) == 0 {
		return in.mismatch()
	}
	h := in.findHeader(head, readers)
	if start := startsLater.FindIndex(head); start != nil && (h.reader == nil || h.offset >= bytes.LastIndexByte(head[:start[1]], '\n')) {
		line := 1 + bytes.Count(head[:start[1]], []byte("\n"))
		return unknownFormat(fmt.Sprintf(": JSON or XML begins on line %d, after other text; remove the text around it", line))
	}
	if h.reader == nil && (in.Format != "" || len(in.Map) > 0) {
		h.reader = &readers[0]
	}
	if h.reader == nil && in.request && h.words < 2 {
		return unknownFormat(`: expected JSON such as {"subject": "bot", "score": 0.9}`)
	} else if h.reader == nil {
		return unknownFormat(": as a table, its columns are " + quoteNames(h.names))
	}
	t := &table{names: h.names, rows: func(visit func([]string) error) error {
		return eachCSVRow(&csvSource{from: in.text(), mac: mac}, h, visit)
	}}
	return h.reader.read(in, &layout{shape: shapeOfHeader(h.names), table: in.metered(t)})
}

// findHeader tries each of the first lines with each delimiter, and takes the
// earliest that looks most like a header.
func (in *input) findHeader(head []byte, readers []reader) csvHeader {
	best, offset, line := csvHeader{delimiter: ','}, 0, 1
	for text := range bytes.Lines(head) {
		for _, delimiter := range ",;\t|" {
			// A name in quotes may run over several lines, and a title need not be good CSV.
			names, _ := newCSVReader(bytes.NewReader(head[offset:]), delimiter).Read()
			h := csvHeader{names: trimCells(names), delimiter: delimiter, offset: offset, line: line}
			h.evaluate(in, readers)
			if slices.Compare(h.rank(), best.rank()) > 0 {
				best = h
			}
		}
		offset += len(text)
		line++
		// Stop at a tool's header: the cells below it hold free text, which could look like a header.
		foundTool := best.words > 1 && best.reader != nil && best.reader.format != tableFormat
		if foundTool || line > maxTitleLines {
			break
		}
	}
	return best
}

func (h *csvHeader) evaluate(in *input, readers []reader) {
	if len(h.names) > maxColumns {
		return
	}
	h.reader = firstMatch(readers, shapeOfHeader(h.names))
	for _, name := range h.names {
		_, known := knownColumns[fold(name)]
		h.known += count(known)
		h.words += count(classify(name) == wordCell)
	}
	for _, column := range in.Map {
		if columnIndex(h.names, column) >= 0 {
			h.known += maxColumns // a mapped column outweighs any number of known names
			h.reader = cmp.Or(h.reader, &readers[0])
		}
	}
}

func (h *csvHeader) rank() []int { return []int{count(h.reader != nil), h.known, h.words} }

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

func trimCells(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

func eachCSVRow(text *csvSource, h csvHeader, visit func([]string) error) error {
	if _, err := io.CopyN(io.Discard, text, int64(h.offset)); err != nil {
		return err
	}
	text.delimiter, text.quoted = byte(h.delimiter), false // a title need not be good CSV
	c := newCSVReader(bufio.NewReaderSize(text, bufferSize), h.delimiter)
	row := make([]string, len(h.names))
	for {
		cells, err := c.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return &result.LineError{Line: h.line - 1 + bad.StartLine, Err: fmt.Errorf(
				"%w; the file may be cut off, or else put the cell in quotes and double the quotes inside it", bad.Err)}
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		text.rowRead()
		filled := copy(row, trimCells(cells))
		clear(row[filled:])
		if isFiller(cells, h.names) {
			continue
		}
		unfinished := text.last != '\n' && text.ended && int64(h.offset)+c.InputOffset() == text.read
		if err = checkWidth(cells, len(row), unfinished); err == nil {
			err = visit(row)
		}
		if err != nil {
			line, _ := c.FieldPos(0)
			return &result.LineError{Line: h.line - 1 + line, Err: err}
		}
	}
}

// isFiller detects a row that is empty or has only dashes, or a repeat of the header in concatenated files.
func isFiller(cells, names []string) bool {
	isValue := func(cell string) bool { return strings.TrimLeft(cell, "-") != "" }
	return !slices.ContainsFunc(cells, isValue) || slices.Equal(cells, names)
}

func isFilled(cell string) bool { return cell != "" }

// checkWidth lets a row leave out its empty cells at the end, as some spreadsheets do.
func checkWidth(cells []string, width int, unfinished bool) error {
	switch {
	case len(cells) > width && slices.ContainsFunc(cells[width:], isFilled):
		return fmt.Errorf("has %d cells, but the header has %d; put quotes around a cell that holds the delimiter", len(cells), width)
	case len(cells) < width && unfinished:
		return fmt.Errorf("has %d cells, but the header has %d; the file seems cut off", len(cells), width)
	case width > 2 && !slices.ContainsFunc(cells[1:], isFilled) && classify(cells[0]) == wordCell && len(cells) < width:
		return fmt.Errorf("holds only %s; remove notes from the table", usertext.Quote(cells[0]))
	}
	return nil
}

const (
	// maxRow keeps a quote that is never closed from filling the memory.
	maxRow = 32 << 20
	// encoding/csv allocates 40 bytes for an empty cell, so the cells of a long row are
	// counted before it parses them.
	longRow = 4 * bufferSize
	// maxLateCells is more than a spreadsheet pads its rows to.
	maxLateCells = 16 * maxColumns
)

// csvSource limits the length and width of a row, and records how the text ends.
type csvSource struct {
	from           io.Reader
	read, rowStart int64
	last           byte
	ended, mac     bool

	delimiter byte
	quoted    bool // the text so far ends within quotes
	lateCells int  // of this row, beyond longRow
}

func (t *csvSource) rowRead() { t.rowStart, t.lateCells = t.read, 0 }

func (t *csvSource) countCells(text []byte) {
	if t.read-t.rowStart <= longRow {
		t.quoted = t.quoted != (bytes.Count(text, []byte(`"`))%2 == 1)
		return
	}
	for _, c := range text {
		if c == '"' {
			t.quoted = !t.quoted
		} else if c == t.delimiter && !t.quoted {
			t.lateCells++
		}
	}
}

func (t *csvSource) Read(p []byte) (int, error) {
	if t.read-t.rowStart > maxRow {
		return 0, fmt.Errorf("a row is over the limit of %d MiB; look for a quote that is not closed", maxRow>>20)
	}
	if t.lateCells > maxLateCells {
		return 0, errTooWide
	}
	n, err := t.from.Read(p)
	t.countCells(p[:n])
	for i := 0; t.mac && i < n; i++ {
		if p[i] == '\r' {
			p[i] = '\n'
		}
	}
	t.read += int64(n)
	t.ended = err != nil
	if n > 0 {
		t.last = p[n-1]
	}
	return n, err
}
