package alertmanager

import (
	"reflect"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/prometheus/common/model"
)

func TestARecordKeepsItsStoredKeys(t *testing.T) {
	sent := logEntry{State: sentFiring, Time: 5, Thread: thread{Channel: "C1", Timestamp: "17.5"}}
	data, err := cbor.Marshal(storeRecord{
		Version: formatVersion, Writer: 7, Silences: []byte{0xab}, Forget: []model.Fingerprint{8},
		Updates: []logUpdate{
			{Integration: "team/slack[0]", Entry: sent, Alerts: []model.Fingerprint{9}},
			{Entry: logEntry{State: notSent}}, {Entry: logEntry{State: sentResolved}}, {Entry: logEntry{State: mutedPage}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	const want = `{1: 1, 2: 7, 3: h'ab', 4: [` +
		`{1: "team/slack[0]", 2: {1: 1, 2: 5, 3: {"Channel": "C1", "Timestamp": "17.5"}}, 3: [9]}, ` +
		`{1: "", 2: {2: 0}, 3: null}, {1: "", 2: {1: 2, 2: 0}, 3: null}, {1: "", 2: {1: 3, 2: 0}, 3: null}` +
		`], 5: [8]}`
	if got, err := cbor.Diagnose(data); err != nil || got != want {
		t.Errorf("the record is stored as\n%s (%v), want\n%s", got, err, want)
	}
}

func TestEveryStoredFieldHasAnExplicitKey(t *testing.T) { checkKeys(t, reflect.TypeFor[storeRecord]()) }

func checkKeys(t *testing.T, stored reflect.Type) {
	switch stored.Kind() {
	case reflect.Slice, reflect.Map, reflect.Pointer:
		checkKeys(t, stored.Elem())
	case reflect.Struct:
		for field := range stored.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("cbor"), ","); key == "" {
				t.Errorf("%s.%s has no cbor key, so renaming it would change the stored bytes", stored, field.Name)
			}
			checkKeys(t, field.Type)
		}
	}
}
