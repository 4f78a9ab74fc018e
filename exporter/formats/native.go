package formats

import (
	"errors"
	"fmt"
	"slices"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

const nativeFormat = "qualm"

// isNative matches a record that has a subject, or only qualm's fields and misspellings of
// them. A misspelt field is then reported and not dropped.
func isNative(s shape) bool {
	if s["subject"].Kind() == '"' {
		return true
	}
	for name, value := range s {
		if kind := value.Kind(); name != "labels" && (kind == '[' || kind == '{') {
			return false
		}
		if !isNativeField(name) {
			return false
		}
	}
	return true
}

func isNativeField(name string) bool {
	nearest := fold(usertext.Nearest(name, result.Fields()))
	if _, isHeader := knownColumns[name]; isHeader {
		return name == nearest
	}
	// Allow fewer edits in short words: "tone" is not a misspelling of "time".
	return levenshtein.ComputeDistance(usertext.Cut(name, 20), nearest) <= min(2, len(name)-3)
}

// readNative streams qualm's own records through the reader that requests use.
func readNative(in *input, l *layout) error {
	// The file's name is the subject only if no record has one. A single missing subject is a mistake.
	unnamed := !in.request && !l.shape.has("subject")
	emit := func(r *result.Result) error {
		if unnamed && r.Subject != "" && in.Subject == "" {
			return &result.FieldError{Field: "subject", Problem: "is given here, but not in the first record; give it in all or in none"}
		} else if unnamed {
			if err := in.defaultSubject(r); err != nil {
				return err
			}
		}
		return in.finish(r, in.emit)
	}
	err := in.eachValue(l.path, func(d *jsontext.Decoder) error {
		record, err := d.ReadValue()
		if err != nil {
			return err
		}
		return result.ReadJSON(record, emit)
	})
	if field, ok := errors.AsType[*result.FieldError](err); ok && !in.request && !slices.Contains(result.Fields(), field.Field) {
		return fmt.Errorf("%w. If the file is a table of your own, add --format table", err)
	}
	return err
}
