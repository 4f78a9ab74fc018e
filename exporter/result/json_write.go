package result

import (
	"strconv"
	"time"

	"github.com/go-faster/jx"
)

// AppendJSON adds r, which must be normalized, as one line of JSON Lines. It
// writes the same values as encoding/json, many times faster.
func (r *Result) AppendJSON(buf []byte) []byte {
	w := jx.Writer{Buf: buf}
	separator := byte('{')
	key := func(name string) {
		w.Buf = append(w.Buf, separator, '"')
		w.Buf = append(w.Buf, name...)
		w.Buf = append(w.Buf, '"', ':')
		separator = ','
	}
	for i := range textFields {
		if text := r.text(&textFields[i]); *text != "" {
			key(textFields[i].name)
			w.Str(*text)
		}
	}
	for i := range numberFields {
		if number := r.number(&numberFields[i]); number.Valid {
			key(numberFields[i].name)
			w.Float64(number.Value)
		}
	}
	if r.Pass != NoVerdict {
		key("pass")
		w.Buf = strconv.AppendBool(w.Buf, r.Pass == Passed)
	}
	for i := range flagFields {
		if *r.flag(&flagFields[i]) {
			key(flagFields[i].name)
			w.True()
		}
	}
	if r.Time != 0 {
		key("time")
		w.Buf = append(w.Buf, '"')
		w.Buf = r.Time.Std().AppendFormat(w.Buf, time.RFC3339Nano)
		w.Buf = append(w.Buf, '"')
	}
	if len(r.Labels) > 0 {
		key("labels")
		w.ObjStart()
		for _, l := range r.Labels {
			w.FieldStart(l.Name)
			w.Str(l.Value)
			w.Comma()
		}
		w.Buf[len(w.Buf)-1] = '}'
	}
	return append(w.Buf, '}', '\n')
}
