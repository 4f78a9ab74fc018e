package result

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Label is a name with its value.
type Label struct{ Name, Value string }

// Labels is a set of labels, sorted by name. As in Prometheus, a label with an
// empty value is the same as none, and is left out.
type Labels []Label

// LabelsOf builds a set from a map.
func LabelsOf(values map[string]string) Labels {
	ls := make(Labels, 0, len(values))
	for name, value := range values {
		ls.Set(name, value)
	}
	return ls
}

// Get returns the value of a label, or "".
func (ls Labels) Get(name string) string {
	for i := range ls {
		if ls[i].Name == name {
			return ls[i].Value
		}
	}
	return ""
}

// Set adds or replaces a label in place; an empty value removes it.
func (ls *Labels) Set(name, value string) {
	i, found := slices.BinarySearchFunc(*ls, name, func(l Label, name string) int { return strings.Compare(l.Name, name) })
	switch {
	case found && value == "":
		*ls = slices.Delete(*ls, i, i+1)
	case found:
		(*ls)[i].Value = value
	case value != "":
		*ls = slices.Insert(*ls, i, Label{name, value})
	}
}

// Contains reports whether ls has every label of subset.
func (ls Labels) Contains(subset Labels) bool {
	return !slices.ContainsFunc(subset, func(l Label) bool { return ls.Get(l.Name) != l.Value })
}

// Map returns the labels by name.
func (ls Labels) Map() map[string]string {
	m := make(map[string]string, len(ls))
	for _, l := range ls {
		m[l.Name] = l.Value
	}
	return m
}

// Separator divides the parts of a key. No valid UTF-8 text holds it.
const Separator = "\xff"

// Key returns a text that is equal for equal sets, and only for those.
func (ls Labels) Key() string {
	var key strings.Builder
	for _, l := range ls {
		key.WriteString(l.Name + Separator + l.Value + Separator)
	}
	return key.String()
}

// String writes the set as matchers: check="tone", subject="bot".
func (ls Labels) String() string {
	pairs := make([]string, len(ls))
	for i, l := range ls {
		pairs[i] = l.Name + "=" + strconv.Quote(l.Value)
	}
	return strings.Join(pairs, ", ")
}

// MarshalBinary returns the stored form.
func (ls Labels) MarshalBinary() ([]byte, error) { return []byte(ls.Pack()), nil }

// UnmarshalBinary reads the stored form. All the names and values share one copy of it.
func (ls *Labels) UnmarshalBinary(data []byte) error {
	*ls = PackedLabels(data).Unpack()
	return nil
}

// MarshalJSON writes an object.
func (ls Labels) MarshalJSON() ([]byte, error) { return json.Marshal(ls.Map()) }

// UnmarshalJSON reads an object of strings.
func (ls *Labels) UnmarshalJSON(data []byte) error {
	var values map[string]string
	err := json.Unmarshal(data, &values)
	*ls = LabelsOf(values)
	return err
}
