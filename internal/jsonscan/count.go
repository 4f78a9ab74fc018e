// Package jsonscan has the passes over raw JSON that come before decoding it.
package jsonscan

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// CountElements returns the number of elements in all the arrays of data, up to
// limit. Callers use it to refuse input that would take too much memory to
// decode. It stops at the first syntax error.
func CountElements(data []byte, limit int) int {
	d := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	count := 0
	for count < limit {
		within, _ := d.StackIndex(d.StackDepth())
		token, err := d.ReadToken()
		if err != nil {
			break
		}
		if within == '[' && token.Kind() != ']' {
			count++
		}
	}
	return count
}
