package result

import (
	"strconv"
	"time"

	"github.com/go-faster/jx"
)

// AppendJSON adds r, which must be normalized, as one line of JSON Lines. It
// says what encoding/json would, many times faster.
func (r *Result) AppendJSON(buf []byte) []byte {
	w := jx.Writer{Buf: buf}
	separator := byte('{')
	field := func(name string) {
		w.Buf = append(append(append(w.Buf, separator, '"'), name...), '"', ':')
		separator = ','
	}
	for i := range textFields {
		if text := r.text(i); *text != "" {
			field(textNames[i])
			w.Str(*text)
		}
	}
	for i := range numberFields {
		if number := r.number(i); number.Valid {
			field(numberNames[i])
			w.Float64(number.Value)
		}
	}
	if r.Pass != NoVerdict {
		field("pass")
		w.Buf = strconv.AppendBool(w.Buf, r.Pass == Passed)
	}
	for i, set := range [...]bool{r.Skip, r.Human, r.Simulated} {
		if set {
			field([...]string{"skip", "human", "simulated"}[i])
			w.True()
		}
	}
	if r.Time != 0 {
		field("time")
		w.Buf = append(r.Time.Std().AppendFormat(append(w.Buf, '"'), time.RFC3339Nano), '"')
	}
	if len(r.Labels) > 0 {
		field("labels")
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
