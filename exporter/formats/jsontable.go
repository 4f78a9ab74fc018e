package formats

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/qualm/qualm/internal/usertext"
)

// findJSONTable reads JSON as a table in each way that pandas writes one, and returns the
// first that a reader matches.
func (in *input) findJSONTable(layouts []*layout) (*reader, *layout, error) {
	readers := in.candidates(syntaxTable)
	if in.request && in.Format == "" { // a native record with a misspelt field must be refused, not read as a table
		readers = slices.DeleteFunc(readers, func(r reader) bool { return r.format == tableFormat })
	}
	if len(readers) == 0 {
		return nil, nil, nil
	}
	tables, err := in.jsonTables(layouts)
	if err != nil {
		return nil, nil, err
	}
	for i, t := range tables {
		mapped := false
		for _, column := range in.Map {
			mapped = mapped || columnIndex(t.names, column) >= 0
		}
		if r := firstMatch(readers, shapeOfHeader(t.names)); mapped {
			return &readers[0], &layout{table: t}, nil
		} else if r != nil && len(in.Map) == 0 {
			in.noteUnreadLists(tables[i+1:], readers)
			return r, &layout{table: t}, nil
		}
	}
	if len(in.Map) > 0 || in.Format == tableFormat || in.Format == "ragas" {
		return &readers[0], &layout{table: tables[0]}, nil
	}
	return nil, nil, nil
}

// noteUnreadLists warns of other lists that may hold results, since only one table is read.
func (in *input) noteUnreadLists(others []*table, readers []reader) {
	for _, t := range others {
		if t.list != "" && firstMatch(readers, shapeOfHeader(t.names)) != nil {
			in.notes = append(in.notes, "has a list, "+usertext.Quote(t.list)+", that was not read; if it holds results, save them as rows in a file of their own")
		}
	}
}

func (in *input) jsonTables(layouts []*layout) ([]*table, error) {
	top := layouts[0].shape
	if top["columns"].Kind() == '[' && top["data"].Kind() == '[' {
		t, err := in.splitTable()
		return []*table{t}, err
	}
	if isColumnar(top) {
		t, err := in.columnarTable()
		return []*table{t}, err
	}
	// Try a list with a usual name for rows first, then the top level, then other lists, such
	// as a row's sources.
	var tables []*table
	for _, l := range layouts {
		t := in.recordTable(l)
		if l.path != nil && slices.Contains([]string{"data", "results", "rows", "records", "items", "scores"}, l.path[0]) {
			tables = slices.Insert(tables, 0, t)
		} else {
			tables = append(tables, t)
		}
	}
	return tables, nil
}

// recordTable reads objects as rows. Nested fields are columns such as
// "result.score", and a field first seen in a later row adds a column.
func (in *input) recordTable(l *layout) *table {
	f := &flattener{table: &table{list: strings.Join(l.path, ".")}, index: map[string]int{}}
	_ = f.object(jsontext.NewDecoder(bytes.NewReader(l.outline), lenient)) // reading the rows reports any error
	f.table.rows = func(visit func([]string) error) error {
		return in.eachValue(l.path, func(d *jsontext.Decoder) error {
			clear(f.row)
			if err := f.object(d); err != nil {
				return err
			}
			return visit(f.row)
		})
	}
	return f.table
}

type flattener struct {
	table *table
	index map[string]int
	row   []string
	name  []byte // the dotted path of the field being read
}

// maxFlatName stops the flattening of deeply nested objects.
const maxFlatName = 128

func (f *flattener) object(d *jsontext.Decoder) error {
	if d.PeekKind() != '{' {
		return cmp.Or(d.SkipValue(), errors.New("expected a row, which is an object such as {\"score\": 0.9}"))
	}
	prefix := len(f.name)
	defer func() { f.name = f.name[:prefix] }()
	return eachElement(d, func() error {
		key, err := d.ReadValue()
		if err != nil {
			return err
		}
		f.name, _ = jsontext.AppendUnquote(f.name[:prefix], key) // it replaces what is not UTF-8
		switch kind := d.PeekKind(); {
		case kind == '{' && len(f.name) < maxFlatName:
			f.name = append(f.name, '.')
			return f.object(d)
		case kind == '[':
			return f.set("[]", d.SkipValue())
		}
		var cell value
		err = cell.UnmarshalJSONFrom(d)
		return f.set(cell.text, err)
	})
}

func (f *flattener) set(cell string, err error) error {
	i, known := f.index[string(f.name)]
	if !known {
		i = len(f.row)
		if i == maxColumns {
			return errTooWide
		}
		f.index[string(f.name)] = i
		f.row = append(f.row, "")
		f.table.names = append(f.table.names, string(f.name))
	}
	f.row[i] = cell
	return err
}

// splitTable reads {"columns": [...], "data": [[...], ...]}.
func (in *input) splitTable() (*table, error) {
	t := &table{}
	in.single = true
	t.rows = func(visit func([]string) error) error {
		row := make([]string, len(t.names))
		return eachRecord(in, []string{"data"}, func(cells *[]text) error {
			if len(*cells) != len(row) {
				return fmt.Errorf("has %d cells, but there are %d columns", len(*cells), len(row))
			}
			for i, cell := range *cells {
				row[i] = string(cell)
			}
			return visit(row)
		})
	}
	return t, eachRecord(in, []string{"columns"}, func(name *text) error {
		t.names = append(t.names, string(*name))
		if len(t.names) > maxColumns {
			return errTooWide
		}
		return nil
	})
}

// isColumnar detects {"score": [0.9, ...], ...} and {"score": {"0": 0.9, ...}, ...}.
func isColumnar(s shape) bool {
	for name, column := range s {
		list := column.Kind() == '[' && (len(s.at(name)) == 0 || len(s) > 2)
		if !list && (column.Kind() != '{' || !s.at(name).hasAny("0", "1")) {
			return false
		}
	}
	return len(s) > 0
}

// columnCells is a column as a list, or as an object by row number.
type columnCells []text

func (c *columnCells) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() != '{' {
		return json.UnmarshalDecode(d, (*[]text)(c))
	}
	return eachField(d, func(string) error {
		*c = append(*c, "")
		return (*c)[len(*c)-1].UnmarshalJSONFrom(d)
	})
}

func (in *input) columnarTable() (*table, error) {
	if _, err := in.readAll(in.text(), "a table written column by column", `write it with orient="records"`); err != nil {
		return nil, err
	}
	t, columns := &table{}, fields[columnCells]{}
	err := eachRecord(in, nil, func(all *fields[columnCells]) error {
		if len(columns) > 0 {
			return errSecondDocument
		}
		columns = *all
		for _, c := range columns {
			t.names = append(t.names, c.name)
			if len(c.value) != len(columns[0].value) {
				return unknownFormat(": its lists differ in length, so they are not the columns of a table")
			}
		}
		return nil
	})
	t.rows = func(visit func([]string) error) error {
		row := make([]string, len(columns))
		for i := range columns[0].value {
			for j, c := range columns {
				row[j] = string(c.value[i])
			}
			if err := visit(row); err != nil {
				return fmt.Errorf("row %d: %w", i+1, err)
			}
		}
		return nil
	}
	return t, err
}
