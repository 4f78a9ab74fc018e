package rules

import (
	"encoding/json"

	"go.yaml.in/yaml/v3"
)

// Text is a setting that may be written as a word or as a number.
type Text string

// MarshalYAML leaves the quotes off a number.
func (t Text) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: string(t)}, nil
}

// MarshalJSON leaves the quotes off a number.
func (t Text) MarshalJSON() ([]byte, error) {
	if number, err := json.Marshal(json.Number(t)); err == nil && t != "" {
		return number, nil
	}
	return json.Marshal(string(t))
}

// UnmarshalJSON takes a string or a number.
func (t *Text) UnmarshalJSON(data []byte) error { return yaml.Unmarshal(data, (*string)(t)) }

// List is a setting that may be written as one text or as several.
type List []string

// UnmarshalYAML takes a text or a list of them.
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = List{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// UnmarshalJSON takes a text or a list of them.
func (l *List) UnmarshalJSON(data []byte) error { return yaml.Unmarshal(data, l) }

// MarshalYAML writes a list of one as its text.
func (l List) MarshalYAML() (any, error) { return l.plain(), nil }

// MarshalJSON writes a list of one as its text.
func (l List) MarshalJSON() ([]byte, error) { return json.Marshal(l.plain()) }

func (l List) plain() any {
	if len(l) == 1 {
		return l[0]
	}
	return []string(l)
}

// By lists the labels that make a group. Empty, unlike unset, makes one group of everything.
type By []string

// IsZero reports whether the list is unset.
func (b By) IsZero() bool { return b == nil }
