package result

import (
	"encoding/json"
	"strconv"
)

// Number is a float that may be absent.
type Number struct {
	_     struct{} `cbor:",toarray"`
	Value float64
	Valid bool
}

// Some returns a Number that is present.
func Some(v float64) Number { return Number{Value: v, Valid: true} }

// MarshalJSON writes the number, or null.
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.Valid {
		return []byte("null"), nil
	}
	return json.Marshal(n.Value)
}

// UnmarshalJSON reads a number or null.
func (n *Number) UnmarshalJSON(data []byte) error {
	*n = Number{Valid: string(data) != "null"}
	return json.Unmarshal(data, &n.Value)
}

// Verdict says whether a result passed, if that is known.
type Verdict uint8

// The verdicts.
const (
	NoVerdict Verdict = iota
	Passed
	Failed
)

// VerdictOf turns a tool's boolean into a Verdict.
func VerdictOf(passed bool) Verdict {
	if passed {
		return Passed
	}
	return Failed
}

// MarshalJSON writes true, false or null.
func (v Verdict) MarshalJSON() ([]byte, error) {
	if v == NoVerdict {
		return []byte("null"), nil
	}
	return strconv.AppendBool(nil, v == Passed), nil
}

// UnmarshalJSON reads true, false or null.
func (v *Verdict) UnmarshalJSON(data []byte) error {
	var passed *bool
	err := json.Unmarshal(data, &passed)
	*v = NoVerdict
	if passed != nil {
		*v = VerdictOf(*passed)
	}
	return err
}
