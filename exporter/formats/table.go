package formats

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

const (
	tableFormat = "table"
	maxColumns  = 4096
)

var errTooWide = fmt.Errorf("the table is over the limit of %d columns", maxColumns)

// table is rows of cells under named columns, from CSV or from JSON.
type table struct {
	// names may grow during the first reading of the rows.
	names []string
	// list is the field of a JSON document that holds the rows, if one does.
	list string
	// rows visits each row, and adds its position to any error. It can be called repeatedly.
	rows func(visit func(cells []string) error) error
}

func isTable(s shape) bool {
	for _, field := range []string{"score", "pass", "grade", "subject", "case", "question"} {
		if s.hasAny(strings.Fields(headers[field])...) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(s)), func(name string) bool {
		return strings.HasSuffix(name, "score") || strings.HasPrefix(name, "scores.")
	})
}

// tableReader reads a table by its headers.
type tableReader struct {
	plan
	in *input
	// noScore, if set, is the error that an empty cell of a check stands for.
	noScore string
	// rename, if set, maps a tool's headers to qualm's. A column that it maps to "" is not read.
	rename  func(header string) string
	numbers numberStyle
	dates   dateStyle
	scratch result.Labels
}

func readTable(in *input, l *layout) error { return (&tableReader{in: in}).read(l.table) }

// renamed returns a reader for a tool's table, whose headers rename translates.
func renamed(rename func(header string) string) func(*input, *layout) error {
	return func(in *input, l *layout) error { return (&tableReader{in: in, rename: rename}).read(l.table) }
}

// read makes two passes. A column's type, or the meaning of "1,250" or "03/04/2026", may
// be clear only from the last row.
func (t *tableReader) read(from *table) (err error) {
	if t.columns, err = scanColumns(from); err != nil {
		return err
	}
	for i := 0; t.rename != nil && i < len(t.columns); i++ {
		t.columns[i].name = t.rename(t.columns[i].name)
	}
	t.used, t.date = make([]bool, len(t.columns)), -1
	if err := cmp.Or(t.bindMapped(from.names, t.in.Map), t.bindByHeader(t.in.Map)); err != nil {
		return err
	}
	t.bindChecks(t.in.Format != "" || t.has("subject", "case", "question"), t.noScore != "")
	if len(t.checks) == 0 && !t.has("score", "pass", "grade", "error", "latency", "cost", "tokens") {
		return unknownFormat(": as a table, it has no scores or verdicts in its columns " + quoteNames(from.names))
	}
	if last := t.columns[0].last; isSummary(last) {
		return fmt.Errorf("the last row, %s, looks like a summary of the other rows, and would count as one more result; remove it", usertext.Quote(last))
	}
	if unread := t.bindLabels(); len(unread) > 0 {
		t.in.notes = append(t.in.notes, "has columns that were not read: "+quoteNames(unread)+"; read one as a check with --map score.CHECK=COLUMN")
	}
	t.detectStyles()
	return from.rows(t.addRow)
}

func (t *tableReader) detectStyles() {
	bindings := slices.Clone(t.row)
	for _, c := range t.checks {
		bindings = append(bindings, c.bindings...)
	}
	for _, b := range bindings {
		switch c := t.columns[b.column]; {
		case b.field == "value" || new(result.Result).NumberField(b.field) != nil:
			t.numbers |= c.numbers
		case b.field == "time":
			t.dates.order |= c.order
		}
	}
	if t.date >= 0 {
		t.dates.order |= t.columns[t.date].order
	}
}

func (t *tableReader) addRow(cells []string) error {
	r := result.Result{Labels: t.scratch[:0]}
	for _, l := range t.labels {
		if !utf8.ValidString(cells[l.value]) {
			return t.cellError(l.value, errNotUTF8)
		}
		r.Labels.Set(l.name, cells[l.value])
	}
	t.scratch = r.Labels
	if err := t.fill(&r, t.row, cells); err != nil {
		return err
	}
	if len(t.checks) == 0 || hasOutcome(&r) || r.Latency.Valid || r.Cost.Valid || r.Tokens.Valid {
		if err := t.add(&r); err != nil {
			return err
		}
	}
	for _, c := range t.checks {
		check := checkOf(&r, c.name)
		check.Judge, check.Human, check.Simulated, check.N, check.ID = r.Judge, r.Human, r.Simulated, r.N, r.ID
		if err := t.fill(&check, c.bindings, cells); err != nil {
			return err
		}
		if !hasOutcome(&check) {
			check.Error = t.noScore
			if check.Error == "" || r.Case == "" && t.lacksQuestion(cells) {
				continue
			}
		}
		if err := t.add(&check); err != nil {
			return err
		}
	}
	return nil
}

// lacksQuestion detects a row whose question is empty, and which is therefore not a test case.
func (t *tableReader) lacksQuestion(cells []string) bool {
	return slices.ContainsFunc(t.row, func(b binding) bool { return b.field == "question" && cells[b.column] == "" })
}

func hasOutcome(r *result.Result) bool {
	return r.Score.Valid || r.Pass != result.NoVerdict || r.Grade != "" || r.Error != "" || r.Skip
}

func isSummary(cell string) bool {
	return slices.ContainsFunc([]string{"total", "grand total", "average"},
		func(word string) bool { return strings.EqualFold(strings.TrimSuffix(cell, ":"), word) })
}

// add treats a table with times as a stream of results, and one without as a run of a suite.
func (t *tableReader) add(r *result.Result) error {
	if t.has("time") {
		return t.in.add(r)
	}
	return t.in.addToRun(r)
}

func (t *tableReader) fill(r *result.Result, bindings []binding, cells []string) error {
	var row, question string
	for _, b := range bindings {
		cell := strings.TrimSpace(cells[b.column])
		switch {
		case b.field == "row":
			row = cell
		case b.field == "question" && cell != "[]":
			question = cell
		case b.field == "time" && t.date >= 0 && isTimeOfDay(cell):
			cell = cells[t.date] + " " + cell
		}
		if err := t.set(r, b, cell); err != nil {
			return t.cellError(b.column, err)
		}
	}
	r.Case = cmp.Or(r.Case, row, question)
	if row != "" && r.Time != 0 {
		r.ID = row + "@" + strconv.FormatInt(int64(r.Time), 10)
	}
	return nil
}

func isTimeOfDay(cell string) bool {
	return len(cell) <= len("11:59:59.999 PM") && !strings.ContainsAny(cell, "-/") && strings.Contains(cell, ":")
}

func (t *tableReader) cellError(column int, err error) error {
	return fmt.Errorf("column %s: %w", usertext.Quote(t.columns[column].name), err)
}
