package result

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// CountJSONElements returns how many elements the lists in some JSON have
// together, or limit if that is less. It tells what decoding would cost,
// and takes no memory itself. It counts as far as the JSON is valid.
func CountJSONElements(data []byte, limit int) int {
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
