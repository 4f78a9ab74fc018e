package formats

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

var errNotUTF8 = errors.New(`is not valid UTF-8; save the file as "CSV UTF-8"`)

// set gives r the field that a cell holds.
func (t *tableReader) set(r *result.Result, b binding, cell string) (err error) {
	if !utf8.ValidString(cell) {
		return errNotUTF8
	}
	// A word such as "None" is a value, except as a grade or an error.
	if text := r.TextField(b.field); text != nil && b.field != "grade" && b.field != "error" {
		*text = cell
		if cell == "" && b.field == "subject" && t.in.Subject == "" {
			return errors.New("is empty, but every result needs a subject; fill it in, or give --subject")
		}
		return nil
	}
	if isMissing(cell) {
		return nil
	}
	if usage := r.NumberField(b.field); usage != nil && b.field != "score" {
		*usage, err = t.numbers.parse(cell, b.field == "tokens" || b.field == "n")
		usage.Value /= b.perUnit
		if usage.Value < 0 {
			return fmt.Errorf("%s is negative; give zero or more, or leave it empty", cell)
		}
		return err
	}
	switch b.field {
	case "score", "value":
		r.Score, err = t.numbers.parse(cell, false)
		if err != nil && (b.field == "value" || cellVerdict(cell) != result.NoVerdict) {
			setGrade(r, cell)
			return nil
		}
	case "grade":
		setGrade(r, cell)
	case "error":
		if cellFlag(cell) != result.Failed {
			r.Error = cell
		}
	case "time":
		r.Time, err = t.dates.parse(cell)
	default:
		if b.field == "pass" || r.FlagField(b.field) != nil {
			return setFlag(r, b.field, cell)
		}
	}
	return err
}

// setGrade sets the grade, or the error or skip that a status column may hold.
func setGrade(r *result.Result, cell string) {
	switch strings.ToLower(cell) {
	case "error", "errored":
		r.Error = cmp.Or(r.Error, cell)
	case "skip", "skipped":
		r.Skip = true
	default:
		// Common words get their verdict on the server, after it has tried the check's declared grades.
		r.Grade = cell
		if result.GradeVerdict(cell) == result.NoVerdict {
			r.Pass = cmp.Or(r.Pass, cellVerdict(cell))
		}
	}
}

func setFlag(r *result.Result, field, cell string) error {
	flag := cellFlag(cell)
	if flag == result.NoVerdict && field == "human" {
		flag = annotatorKinds[strings.ToUpper(cell)]
	}
	switch set := flag == result.Passed; {
	case flag == result.NoVerdict && field == "pass" && slices.Contains([]string{"error", "skip", "skipped"}, strings.ToLower(cell)):
		setGrade(r, cell)
	case flag == result.NoVerdict:
		return fmt.Errorf("must be true or false, yes or no, or 1 or 0, not %s", usertext.Quote(cell))
	case field == "pass":
		r.Pass = flag
	case field == "skip":
		r.Skip = r.Skip || set
	default:
		*r.FlagField(field) = set
	}
	return nil
}

// annotatorKinds says whether each of Phoenix's kinds is a person.
var annotatorKinds = map[string]result.Verdict{"HUMAN": result.Passed, "LLM": result.Failed, "CODE": result.Failed}
