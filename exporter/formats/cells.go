package formats

import (
	"fmt"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// column holds what the first pass over a table found in one column.
type column struct {
	name    string
	last    string // its last cell
	values  int    // cells that are numbers or verdicts
	words   int    // cells that are something else
	longest int
	lists   bool
	numbers numberStyle
	order   dateOrder
}

func scanColumns(t *table) ([]column, error) {
	var columns []column
	grow := func() {
		for _, name := range t.names[len(columns):] {
			columns = append(columns, column{name: name})
		}
	}
	grow()
	err := t.rows(func(cells []string) error {
		grow()
		for i, cell := range cells {
			columns[i].observe(cell)
		}
		return nil
	})
	return columns, err
}

func (c *column) observe(cell string) {
	c.last, c.longest = cell, max(c.longest, len(cell))
	c.order |= orderOf(cell)
	switch classify(cell) {
	case numberCell:
		c.numbers |= styleOf(cell)
		c.values++
	case verdictCell:
		c.values++
	case wordCell:
		c.lists = c.lists || cell[0] == '[' || cell[0] == '{'
		c.words++
	}
}

type cellKind int

const (
	missingCell cellKind = iota
	numberCell
	verdictCell
	wordCell
)

func classify(cell string) cellKind {
	switch {
	case isMissing(cell):
		return missingCell
	case looksNumeric(cell):
		return numberCell
	case cellVerdict(cell) != result.NoVerdict:
		return verdictCell
	}
	return wordCell
}

// shortLower writes a short cell into buf in lower case, without allocating. It returns nil for a long one.
func shortLower(buf *[10]byte, cell string) []byte {
	if len(cell) > len(buf) {
		return nil
	}
	word := buf[:copy(buf[:], cell)]
	for i, c := range word {
		if 'A' <= c && c <= 'Z' {
			word[i] += 'a' - 'A'
		}
	}
	return word
}

// isMissing detects the ways in which spreadsheets, Python and R write a missing value.
func isMissing(cell string) bool {
	switch string(shortLower(new([10]byte), cell)) {
	case "nan", "null", "none", "na", "n/a", "#n/a", "<na>", "nat", "-", "–", "—":
		return true
	}
	return cell == ""
}

func cellVerdict(cell string) result.Verdict {
	switch string(shortLower(new([10]byte), cell)) {
	case "true", "yes", "pass", "passed", "correct":
		return result.Passed
	case "false", "no", "fail", "failed", "incorrect":
		return result.Failed
	}
	return result.NoVerdict
}

// cellFlag reads a cell that can only mean yes or no.
func cellFlag(cell string) result.Verdict {
	switch cell {
	case "1", "1.0", "1,0", "y", "Y":
		return result.Passed
	case "0", "0.0", "0,0", "n", "N":
		return result.Failed
	}
	return cellVerdict(cell)
}

// numberStyle is the set of decimal marks that a table has used unambiguously.
type numberStyle uint8

const (
	decimalPoint numberStyle = 1 << iota
	decimalComma
)

// numberFormatting removes the symbols and digit separators that spreadsheets add.
var numberFormatting = strings.NewReplacer("$", "", "%", "", " ", "", "\u00a0", "", "\u202f", "", "'", "", "’", "", "−", "-")

func unformatted(cell string) string {
	for i := range len(cell) {
		if cell[i] < '+' || cell[i] > 'e' {
			return numberFormatting.Replace(cell)
		}
	}
	return cell
}

func looksNumeric(cell string) bool {
	if len(cell) > 40 || cell[0] > '9' && cell[0] < 0x80 {
		return false
	}
	digits, cell := 0, unformatted(cell)
	for i := range len(cell) {
		switch c := cell[i]; {
		case '0' <= c && c <= '9':
			digits++
		case c == '.' || c == ',' || c|0x20 == 'e' && digits > 0:
		case (c == '-' || c == '+') && (i == 0 || cell[i-1]|0x20 == 'e'):
		default:
			return false
		}
	}
	return digits > 0
}

// styleOf returns a number's decimal mark, or 0 if it has none or is ambiguous.
func styleOf(cell string) numberStyle {
	cell = strings.TrimLeft(unformatted(cell), "+-")
	last := strings.LastIndexAny(cell, ".,")
	if last < 0 {
		return 0
	}
	mark, other := decimalPoint, decimalComma
	if cell[last] == ',' {
		mark, other = other, mark
	}
	switch first := strings.IndexAny(cell, ".,"); {
	case first < last && cell[first] == cell[last]: // 1,234,567
		return other
	case first == last && len(cell)-last == 4 && last >= 1 && last <= 3 && cell[0] != '0': // 1,234
		return 0
	}
	return mark
}

// parse reads a number. In a count, a mark before three digits is a thousands separator.
func (table numberStyle) parse(cell string, isCount bool) (result.Number, error) {
	digits, style := unformatted(cell), styleOf(cell)
	if style == 0 {
		switch comma := strings.Contains(digits, ","); {
		case isCount && !comma:
			style = decimalComma
		case table == decimalComma && !isCount:
			style = decimalComma
		case comma && table != decimalPoint && !isCount:
			return result.Number{}, fmt.Errorf("%s may have a decimal comma or a thousands separator; write it with a decimal point, or with no separator", usertext.Quote(cell))
		}
	}
	mark, group := ".", ","
	if style == decimalComma {
		mark, group = group, mark
	}
	if strings.Contains(digits, group) {
		integer, _, _ := strings.Cut(digits, mark)
		for _, thousands := range strings.Split(integer, group)[1:] {
			if len(thousands) != 3 {
				return result.Number{}, notNumber(cell)
			}
		}
	}
	n, err := parseNumber(strings.Replace(strings.ReplaceAll(digits, group, ""), ",", ".", 1))
	if err != nil || !n.Valid {
		return n, notNumber(cell)
	}
	if strings.HasSuffix(cell, "%") {
		n.Value /= 100
	}
	return n, nil
}
