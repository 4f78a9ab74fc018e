package result

import "iter"

// PackedLabels is a set of labels as one comparable text: each name and value
// after its length. It takes half the memory, and the garbage collector need not scan it.
type PackedLabels string

// Pack returns the set as one text.
func (ls Labels) Pack() PackedLabels { return PackedLabels(ls.AppendPacked(make([]byte, 0, 256))) }

// AppendPacked appends the packed form to buf.
func (ls Labels) AppendPacked(buf []byte) []byte {
	for _, l := range ls {
		buf = AppendText(AppendText(buf, l.Name), l.Value)
	}
	return buf
}

// All yields each name with its value.
func (p PackedLabels) All() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for d := (decoder{data: string(p)}); d.at < len(p) && !d.truncated; {
			if !yield(d.text(), d.text()) {
				return
			}
		}
	}
}

// Get returns the value of a label, or "".
func (p PackedLabels) Get(wanted string) string {
	for name, value := range p.All() {
		if name == wanted {
			return value
		}
	}
	return ""
}

// Unpack returns the labels, whose texts point into p.
func (p PackedLabels) Unpack() Labels {
	read := make(Labels, 0, 8)
	for name, value := range p.All() {
		read = append(read, Label{name, value})
	}
	return append(Labels(nil), read...)
}
