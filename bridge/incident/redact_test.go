package incident

import (
	"regexp"
	"strings"
	"testing"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

func TestRedactionLeavesNoPartOfASecret(t *testing.T) {
	p := Presenter{Redact: []*regexp.Regexp{regexp.MustCompile(`\d{4} \d{4}`), regexp.MustCompile(`[\w ]+@\w+\.org`), regexp.MustCompile(`key-\w{32,}|red`)}}
	for reason, want := range map[string]string{
		"Calm.":                     "Calm.",
		"1234 5678, 8765 4321.":     "[redacted], [redacted].",
		"To:ada 1234 5678 x@y.org.": "To:[redacted].", // one match inside another
		"key-" + strings.Repeat("k", 1000) + ": 1234 5678, and more than fits": "[redacted]…",
	} {
		kept := series.Example{Reason: usertext.Cut(reason, series.MaxReason)}
		if got := p.redactExamples([]series.Example{kept})[0].Reason; got != want {
			t.Errorf("%.40q became %q, want %q", reason, got, want)
		}
	}
	// Wherever the cut at the limit falls, in a secret or in a letter of several bytes.
	for before := series.MaxReason - 200; before < series.MaxReason; before++ {
		reason := usertext.Cut(strings.Repeat("é", before/2)+strings.Repeat(".", before%2)+"1234 5678"+strings.Repeat("é", 200), series.MaxReason)
		got := p.redactExamples([]series.Example{{Reason: reason}})[0].Reason
		if strings.ContainsAny(got, "12345678\uFFFD") || len(got) > series.MaxReason {
			t.Fatalf("with %d bytes before the secret, the reason ends %q", before, got[len(got)-20:])
		}
	}
}
