package jsonscan

import (
	"encoding/json"
	"testing"
)

func TestCutStrings(t *testing.T) {
	for data, want := range map[string]string{
		`["abc", 12345, ""]`:          `["abc", 12345, ""]`,
		`{"a": "abcd", "b": "abcde"}`: `{"a": "abc", "b": "abc"}`,
		`["\"\u00e9\\\"x", "\\"]`:     `["\"\u00e9\\", "\\"]`,
		`["abcde\`:                    `["abc`,
	} {
		if got := string(CutStrings([]byte(data), 3)); got != want {
			t.Errorf("%s became %s, want %s", data, got, want)
		}
	}
}

func FuzzCutStrings(f *testing.F) {
	f.Add([]byte(`{"long key": ["a\"\u00e9\\", 1]}`), uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, limit uint8) {
		if cut := CutStrings(data, int(limit)); json.Valid(data) && !json.Valid(cut) {
			t.Errorf("%q became %q", data, cut)
		}
	})
}
