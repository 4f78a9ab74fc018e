package event

import "testing"

func TestContainsIgnoresCaseAndNothingElse(t *testing.T) {
	for _, c := range []struct {
		text, part string
		want       bool
	}{
		{"The tool Timed Out", "timed out", true}, {"timed", "timed out", false}, {"a.c", "A.C", true}, {"abc", "a.c", false},
		{"zu viel ÄRGER", "ärger", true}, {"zu viel Arger", "ärger", false}, {"Ошибка сети", "ошибка", true}, {"η οδος", "ΟΔΟΣ", true},
		{"a{b", "[b", false}, {"请求超时", "超时", true},
		{"GROẞE LAST", "große", true}, {"zu groß", "GROẞ", true}, {"5 k\u2126", "kω", true}, {"300 \u212a", "k", true},
	} {
		if containsFold(c.text, c.part) != c.want {
			t.Errorf("%q in %q: want %v", c.part, c.text, c.want)
		}
	}
}
