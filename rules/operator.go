package rules

import "github.com/qualm/qualm/exporter/result"

// Op compares a value with a limit.
type Op uint8

// The operators. The numbers are stored, so new ones go last.
const (
	Below Op = iota
	AtMost
	Above
	AtLeast
	Equal
)

var opNames = []string{"<", "<=", ">", ">=", "=="}

func (o Op) String() string { return opNames[o] }

// Holds reports whether "value o limit" is so. Rounding errors make no difference.
func (o Op) Holds(value, limit float64) bool {
	below, above := value < limit-result.Epsilon, value > limit+result.Epsilon
	switch o {
	case Below:
		return below
	case AtMost:
		return !above
	case Above:
		return above
	case AtLeast:
		return !below
	}
	return !below && !above
}

// High reports whether large values breach.
func (o Op) High() bool { return o == Above || o == AtLeast }
