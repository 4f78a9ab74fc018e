package shift

import (
	"reflect"
	"slices"
	"testing"
)

var fullCase = caseHistory{
	ID: 1 << 60, Mean: 0.5, Effect: -0.25, Seen: 3, Value: 1, Missed: 4, InARow: 5, Judged: true,
	Recent: [recentRuns]trials{6, 7, 8, 9, 10, 11, 12, 0x0101}, Older: 14, Pin: 15, SincePin: 16, Episode: 17, Last: 18,
}

func TestEveryFieldOfACaseIsStored(t *testing.T) {
	for field, value := range reflect.ValueOf(fullCase).Fields() {
		if value.IsZero() {
			t.Errorf("the case lacks %s", field.Name)
		}
	}
	cases, read := caseHistories{fullCase, {}}, caseHistories{}
	if data, _ := cases.MarshalBinary(); read.UnmarshalBinary(data) != nil || !slices.Equal(read, cases) {
		t.Errorf("got %+v", read)
	}
}

func FuzzCaseHistories(f *testing.F) {
	data, _ := caseHistories{fullCase}.MarshalBinary()
	f.Add(data)
	f.Add(data[1:])
	f.Fuzz(func(t *testing.T, data []byte) {
		var cases caseHistories
		if cases.UnmarshalBinary(data) != nil {
			return
		}
		if again, _ := cases.MarshalBinary(); len(again) != len(data) {
			t.Errorf("%d bytes became %d", len(data), len(again))
		}
	})
}
