package result

import (
	"encoding/hex"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func batchOf(t testing.TB, hexBytes string) Batch {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(hexBytes, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return Batch(data)
}

// released holds what the first release stores and derives. Never update it:
// stores hold these bytes, and a repeated upload must get the same ids.
var released = []struct{ record, stored, id string }{
	{
		everyField,
		"ffffdf030065c70b5272861803626f7404746f6e65017301650137016301690176016a01670178086c696e650a6f6e650175" +
			"000000000000e03f000000000000f03f0000000000000040000000000000084000000000000010400000000000001440020161013101620132",
		"98efa17f5b90df02849049ed982d4e18",
	},
	{`{"subject":"a"}`, "030000000161076f766572616c6c", ""},
	{
		`{"subject":"a","run":"1","pass":true,"human":true,"cost":0}`,
		"138020010161076f766572616c6c01310000000000000000",
		"493c08c60f19fb9454140284909a9ce6",
	},
	{
		`{"subject":"a","run":"1","case":"c","skip":true,"score":-1,"labels":{"k":"v"}}`,
		"332088000161076f766572616c6c01310163000000000000f0bf01016b0176",
		"2360c7d7b65193eb001a69b4cc8fd65c",
	},
	{`{"subject":"a","run":"1","simulated":true}`, "130000020161076f766572616c6c0131", "218a0e9784a405473499f9de38fd2adb"},
}

func TestReleasedBytesAndIDsDoNotChange(t *testing.T) {
	for _, c := range released {
		results, err := read(c.record)
		if err != nil {
			t.Fatal(err)
		}
		want := results[0]
		if got := hex.EncodeToString(want.Append(nil)); got != c.stored {
			t.Errorf("%s\nis stored as %s\nwant         %s", c.record, got, c.stored)
		}
		var got Result
		rest, err := batchOf(t, c.stored).Decode(&got)
		if err != nil || rest != "" || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\nis read as %+v, with the rest %q and the error %v", c.record, got, rest, err)
		}
		got.ID = ""
		ids := Identifier{Whole: true, Shard: 2}
		if id := string(ids.Derive(&got)); id != c.id {
			t.Errorf("%s has the id %q, want %q", c.record, id, c.id)
		}
	}
}

func TestEachFieldHasOneRow(t *testing.T) {
	record := reflect.TypeFor[Result]()
	if record.NumField() != len(fields) {
		t.Errorf("Result has %d fields, and the table %d rows", record.NumField(), len(fields))
	}
	numbers := map[uint16]bool{}
	for member := range record.Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		f := fieldNamed(name)
		if f == nil {
			t.Fatalf("%s has no row", name)
		}
		var r Result
		var found any
		var allowedBits uint32
		switch {
		case f.kind.isText() && member.Type.Kind() == reflect.String:
			found, allowedBits = r.text(f), textBits
		case f.kind.isNumber() && member.Type == reflect.TypeFor[Number]():
			found, allowedBits = r.number(f), numberBits
		case f.kind.isFlag() && member.Type.Kind() == reflect.Bool:
			found, allowedBits = r.flag(f), flagBits
		case slices.Contains([]string{"labels", "pass", "time"}, name):
			continue
		default:
			t.Errorf("the kind of %s does not fit its type, %v", name, member.Type)
		}
		if found != reflect.ValueOf(&r).Elem().FieldByIndex(member.Index).Addr().Interface() {
			t.Errorf("the row of %s points at another field", name)
		}
		if numbers[f.number] || f.number < firstExtension && allowedBits&(1<<f.number) == 0 {
			t.Errorf("%s cannot have the number %d; take the next free one from %d up", name, f.number, firstExtension)
		}
		numbers[f.number] = true
	}
	if !slices.IsSortedFunc(extensions, func(a, b field) int { return int(a.number) - int(b.number) }) {
		t.Error("the rows from 32 up must be in order, since ids are derived from the stored bytes")
	}
}

// futureRecord has the subject "a", and a text, a number and a flag with the numbers 1000 to 1002.
const futureRecord = "01000080 0161  e807 026869  e907 0000000000000040  ea07  00"

func TestExtensions(t *testing.T) {
	// Three present fields move out of the mask, to stand for new ones.
	oldMask, oldExtensions := maskFields, extensions
	t.Cleanup(func() { maskFields, extensions = oldMask, oldExtensions })
	extensions = []field{
		textField(1000, "judge", kindName, fieldNamed("judge").textOf),
		numberField(1001, "cost", kindAmount, fieldNamed("cost").numberOf),
		flagField(1002, "human", fieldNamed("human").flagOf),
	}
	maskFields[8], maskFields[15], maskFields[24] = *fieldNamed("env"), *fieldNamed("n"), *fieldNamed("skip")

	with, without := Result{Subject: "a", Judge: "hi", Cost: Some(2), Human: true}, Result{Subject: "a"}
	batch := Batch(without.Append(with.Append(nil)))
	if want := batchOf(t, futureRecord+"01000000 0161"); batch != want {
		t.Fatalf("stored as %x, want %x", batch, want)
	}
	var got []Result
	for _, r := range batch.All() {
		got = append(got, r.Clone())
	}
	if want := []Result{with, without}; !reflect.DeepEqual(got, want) {
		t.Errorf("read %+v, want %+v", got, want)
	}
}

func TestUnknownFieldsAreRefused(t *testing.T) {
	for stored, want := range map[string]string{futureRecord: "field number 1000,", "01000004 0161": "field number 26,"} {
		var batch Batch
		err := batch.UnmarshalBinary([]byte(batchOf(t, released[1].stored+stored)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", stored, err, want)
		}
	}
}

func TestTruncatedRecordsAreRefused(t *testing.T) {
	batch := batchOf(t, released[0].stored)
	for end := 1; end < len(batch); end++ {
		if err := batch[:end].Validate(); !errors.Is(err, errTruncated) {
			t.Errorf("the first %d bytes gave %v", end, err)
		}
	}
}

// FuzzDecode checks that any bytes are either refused, or read as a result that can be stored again.
func FuzzDecode(f *testing.F) {
	f.Add(string(batchOf(f, futureRecord)))
	for _, c := range released {
		f.Add(string(batchOf(f, c.stored)))
	}
	f.Fuzz(func(t *testing.T, data string) {
		var first, second Result
		if _, err := Batch(data).Decode(&first); err != nil {
			return
		}
		stored := Batch(first.Append(nil))
		rest, err := stored.Decode(&second)
		if err != nil || rest != "" || Batch(second.Append(nil)) != stored {
			t.Fatalf("%+v came back as %+v, with the rest %q and the error %v", first, second, rest, err)
		}
	})
}
