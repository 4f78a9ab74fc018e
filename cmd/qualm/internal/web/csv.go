package web

import (
	"encoding/csv"
	"io"
	"mime"
	"regexp"
	"strconv"

	"github.com/qualm/qualm/exporter/result"
)

// formula finds what a spreadsheet would calculate. Where the list separator is
// a semicolon or a tab, a cell may begin in the middle of a field.
var formula = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[=+\-@＝＋－＠])`)

func textCell(text string) string { return formula.ReplaceAllString(text, "$1'$2") }

func numberCell(n result.Number) string {
	if !n.Valid {
		return ""
	}
	return strconv.FormatFloat(n.Value, 'f', -1, 64)
}

// RunCSV answers with a run's results, for a spreadsheet.
func (v *Visit) RunCSV() error {
	run, err := v.copyRun(v.runKey())
	if err != nil {
		return err
	}
	v.setHeaders("text/csv; charset=utf-8")
	v.Writer.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": run.Subject + "-" + run.Name + ".csv"}))
	// Writes fail only if the caller has left or stalled. Without the byte order mark, Excel reads UTF-8 as Latin-1.
	_, _ = io.WriteString(v.Writer, "\uFEFF")
	out := csv.NewWriter(v.Writer)
	defer out.Flush()
	_ = out.Write([]string{"case", "check", "slices", "outcome", "version", "judge", "reason", "url", "score", "latency", "cost", "tokens"})
	for _, r := range rowsOf(run.parts(), "") {
		record := []string{r.Case, r.Check, r.Slices.String(), r.Facts.Outcome.String(), r.Version, r.Judge, r.Reason, r.URL}
		for i := range record {
			record[i] = textCell(record[i])
		}
		f := &r.Facts
		if out.Write(append(record, numberCell(f.Score), numberCell(f.Latency), numberCell(f.Cost), numberCell(f.Tokens))) != nil {
			break
		}
	}
	return nil
}
