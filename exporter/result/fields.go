package result

import (
	"slices"
	"unsafe"
)

// fields describes each field of Result. Storing, cloning, checking limits, and
// reading and writing JSON all follow this table.
//
// The first column is the field's stored number, which never changes and is
// never reused. A new field takes the next number from 32 up, and goes last.
var fields = []field{
	textField(0, "subject", &prototype.Subject, kindName),
	textField(1, "check", &prototype.Check, kindName),
	textField(2, "suite", &prototype.Suite, kindName),
	textField(3, "env", &prototype.Env, kindName),
	textField(4, "run", &prototype.Run, kindScalar),
	textField(5, "case", &prototype.Case, kindScalar),
	textField(6, "id", &prototype.ID, kindScalar),
	textField(7, "version", &prototype.Version, kindScalar),
	textField(8, "judge", &prototype.Judge, kindScalar),
	textField(9, "grade", &prototype.Grade, kindScalar),
	textField(10, "error", &prototype.Error, kindProse),
	textField(11, "reason", &prototype.Reason, kindProse),
	textField(12, "url", &prototype.URL, kindURL),
	numberField(13, "score", &prototype.Score, kindSigned),
	numberField(14, "latency", &prototype.Latency, kindAmount),
	numberField(15, "cost", &prototype.Cost, kindAmount),
	numberField(16, "tokens", &prototype.Tokens, kindAmount),
	numberField(17, "reported_cost", &prototype.ReportedCost, kindAmount),
	numberField(18, "n", &prototype.N, kindAmount),
	{number: 19, name: "labels", kind: kindLabels},
	{number: 21, name: "pass", kind: kindVerdict}, // and 22
	flagField(23, "skip", &prototype.Skip),
	flagField(24, "human", &prototype.Human),
	flagField(25, "simulated", &prototype.Simulated),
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
	// offset locates a text, number or flag in a Result. An accessor function
	// would be slower, and would move every Result that it touches to the heap.
	offset uintptr
}

// prototype exists so that the table can point at its fields.
var prototype Result

func textField(number uint16, name string, at *string, k kind) field {
	return field{name, number, k, offsetOf(at)}
}

func numberField(number uint16, name string, at *Number, k kind) field {
	return field{name, number, k, offsetOf(at)}
}

func flagField(number uint16, name string, at *bool) field {
	return field{name, number, kindFlag, offsetOf(at)}
}

func offsetOf[T any](at *T) uintptr {
	return uintptr(unsafe.Pointer(at)) - uintptr(unsafe.Pointer(&prototype))
}

func (r *Result) text(f *field) *string   { return (*string)(unsafe.Add(unsafe.Pointer(r), f.offset)) }
func (r *Result) number(f *field) *Number { return (*Number)(unsafe.Add(unsafe.Pointer(r), f.offset)) }
func (r *Result) flag(f *field) *bool     { return (*bool)(unsafe.Add(unsafe.Pointer(r), f.offset)) }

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
