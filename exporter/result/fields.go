package result

import "slices"

// fields describes each field of Result. Storing, cloning, checking limits, and
// reading and writing JSON all follow this table.
//
// The first column is the field's stored number, which never changes and is
// never reused. A new field takes the next number from 32 up, and goes last.
var fields = []field{
	textField(0, "subject", kindName, func(r *Result) *string { return &r.Subject }),
	textField(1, "check", kindName, func(r *Result) *string { return &r.Check }),
	textField(2, "suite", kindName, func(r *Result) *string { return &r.Suite }),
	textField(3, "env", kindName, func(r *Result) *string { return &r.Env }),
	textField(4, "run", kindScalar, func(r *Result) *string { return &r.Run }),
	textField(5, "case", kindScalar, func(r *Result) *string { return &r.Case }),
	textField(6, "id", kindScalar, func(r *Result) *string { return &r.ID }),
	textField(7, "version", kindScalar, func(r *Result) *string { return &r.Version }),
	textField(8, "judge", kindScalar, func(r *Result) *string { return &r.Judge }),
	textField(9, "grade", kindScalar, func(r *Result) *string { return &r.Grade }),
	textField(10, "error", kindProse, func(r *Result) *string { return &r.Error }),
	textField(11, "reason", kindProse, func(r *Result) *string { return &r.Reason }),
	textField(12, "url", kindURL, func(r *Result) *string { return &r.URL }),
	numberField(13, "score", kindSigned, func(r *Result) *Number { return &r.Score }),
	numberField(14, "latency", kindAmount, func(r *Result) *Number { return &r.Latency }),
	numberField(15, "cost", kindAmount, func(r *Result) *Number { return &r.Cost }),
	numberField(16, "tokens", kindAmount, func(r *Result) *Number { return &r.Tokens }),
	numberField(17, "reported_cost", kindAmount, func(r *Result) *Number { return &r.ReportedCost }),
	numberField(18, "n", kindAmount, func(r *Result) *Number { return &r.N }),
	{number: 19, name: "labels", kind: kindLabels},
	{number: 21, name: "pass", kind: kindVerdict}, // and 22
	flagField(23, "skip", func(r *Result) *bool { return &r.Skip }),
	flagField(24, "human", func(r *Result) *bool { return &r.Human }),
	flagField(25, "simulated", func(r *Result) *bool { return &r.Simulated }),
	{number: 20, name: "time", kind: kindTime},
}

// kind is a field's type, and the values that it accepts.
type kind uint8

const (
	kindName   kind = iota // text of up to MaxName bytes
	kindScalar             // a name that JSON may also give as a number or boolean
	kindProse              // text that is cut to MaxText bytes
	kindURL                // text that is refused beyond MaxText bytes
	kindSigned             // any number
	kindAmount             // a number that is not negative
	kindFlag
	kindLabels
	kindVerdict
	kindTime
)

func (k kind) isName() bool   { return k == kindName || k == kindScalar }
func (k kind) isText() bool   { return k.isName() || k == kindProse || k == kindURL }
func (k kind) isNumber() bool { return k == kindSigned || k == kindAmount }
func (k kind) isFlag() bool   { return k == kindFlag }

// field is one row of the table.
type field struct {
	name   string
	number uint16
	kind   kind
	// One of these finds a text, number or flag in a Result.
	textOf   func(*Result) *string
	numberOf func(*Result) *Number
	flagOf   func(*Result) *bool
}

func textField(number uint16, name string, k kind, of func(*Result) *string) field {
	return field{name: name, number: number, kind: k, textOf: of}
}

func numberField(number uint16, name string, k kind, of func(*Result) *Number) field {
	return field{name: name, number: number, kind: k, numberOf: of}
}

func flagField(number uint16, name string, of func(*Result) *bool) field {
	return field{name: name, number: number, kind: kindFlag, flagOf: of}
}

func (r *Result) text(f *field) *string   { return f.textOf(r) }
func (r *Result) number(f *field) *Number { return f.numberOf(r) }
func (r *Result) flag(f *field) *bool     { return f.flagOf(r) }

var (
	textFields   = fieldsWhere(func(f *field) bool { return f.kind.isText() })
	numberFields = fieldsWhere(func(f *field) bool { return f.kind.isNumber() })
	flagFields   = fieldsWhere(func(f *field) bool { return f.kind.isFlag() })
)

func fieldsWhere(keep func(*field) bool) []field {
	return slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return !keep(&f) })
}

// fieldsByInitial is faster than a map, which matters for every key of every JSON record.
var fieldsByInitial = func() (index [256][]field) {
	for _, f := range fields {
		index[f.name[0]] = append(index[f.name[0]], f)
	}
	return index
}()

// fieldNamed returns nil if there is no such field.
func fieldNamed(name string) *field {
	if name == "" {
		return nil
	}
	candidates := fieldsByInitial[name[0]]
	for i := range candidates {
		if candidates[i].name == name {
			return &candidates[i]
		}
	}
	return nil
}

// Fields lists every field of the record, as JSON spells it.
func Fields() []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}

// TextField returns r's field of that name, or nil if there is no such text field.
func (r *Result) TextField(name string) *string {
	if f := fieldNamed(name); f != nil && f.kind.isText() {
		return r.text(f)
	}
	return nil
}

// NumberField returns r's field of that name, or nil if there is no such number field.
func (r *Result) NumberField(name string) *Number {
	if f := fieldNamed(name); f != nil && f.kind.isNumber() {
		return r.number(f)
	}
	return nil
}

// FlagField returns r's field of that name, or nil if there is no such boolean field.
func (r *Result) FlagField(name string) *bool {
	if f := fieldNamed(name); f != nil && f.kind.isFlag() {
		return r.flag(f)
	}
	return nil
}
