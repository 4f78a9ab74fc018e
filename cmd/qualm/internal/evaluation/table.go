package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"slices"
)

// readTable returns the rows below the header of a CSV file, which must begin with the given columns.
func readTable(path string, columns ...string) ([][]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(rows) == 0 || !slices.Equal(rows[0][:min(len(rows[0]), len(columns))], columns) {
		return nil, fmt.Errorf("%s: the columns must begin with %v", path, columns)
	}
	return rows[1:], nil
}
