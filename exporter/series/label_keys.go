package series

import "github.com/zeebo/xxh3"

// A result's version, case and check count as labels, under these names.
const VersionLabel, CaseLabel, CheckLabel = "version", "case", "check"

// LabelKey is a label with its hashes, so that several rules can look it up for the price of one. Its text is borrowed.
type LabelKey struct {
	// NameHash is of the name, and Hash of the name and the value.
	NameHash, Hash uint64
	Name, Value    string
}

// KeyOf hashes a label.
func KeyOf(name, value string) LabelKey {
	nameHash := xxh3.HashString(name)
	return LabelKey{nameHash, xxh3.HashStringSeed(value, nameHash), name, value}
}

// LabelKeys returns the result's labels, its version, its case, and last its check.
func (o *Observation) LabelKeys() []LabelKey {
	if len(o.keys) > 0 {
		return o.keys
	}
	for _, l := range o.Labels {
		o.keys = append(o.keys, KeyOf(l.Name, l.Value))
	}
	if o.Version != "" {
		o.keys = append(o.keys, KeyOf(VersionLabel, o.Version))
	}
	if o.Case != "" {
		o.keys = append(o.keys, KeyOf(CaseLabel, o.Case))
	}
	o.keys = append(o.keys, KeyOf(CheckLabel, o.Check))
	return o.keys
}
