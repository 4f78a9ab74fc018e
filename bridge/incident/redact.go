package incident

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
)

const mask = "[redacted]"

// truncatedTailBytes is how much is dropped from the end of a text that may have been
// truncated. The cut may have left half of a secret there, which no pattern would match.
const truncatedTailBytes = 128

// redactExamples returns copies of examples that are safe to send in a message.
func (p *Presenter) redactExamples(examples []series.Example) []series.Example {
	examples = slices.Clone(examples)
	for i := range examples {
		e := &examples[i]
		if p.HideReasons {
			e.Reason = ""
		}
		e.Case, e.Reason = p.maskedExcerpt(e.Case, result.MaxName), p.maskedExcerpt(e.Reason, series.MaxReason)
		if p.masked(e.URL) != e.URL { // a masked link would be broken
			e.URL = ""
		}
	}
	return examples
}

// maskedExcerpt masks a text that was cut to a limit if it was longer.
func (p *Presenter) maskedExcerpt(text string, limit int) string {
	if len(p.Redact) == 0 || len(text) <= limit-utf8.UTFMax {
		return usertext.Cut(p.masked(text), limit)
	}
	end := len(text) - truncatedTailBytes
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return usertext.Cut(p.maskedUpTo(text, end)+"…", limit)
}

func (p *Presenter) masked(text string) string { return p.maskedUpTo(text, len(text)) }

// maskedUpTo matches each pattern against the whole original, so that one mask cannot hide a secret from the next pattern.
func (p *Presenter) maskedUpTo(text string, end int) string {
	var matches [][]int
	for _, pattern := range p.Redact {
		matches = append(matches, pattern.FindAllStringIndex(text, -1)...)
	}
	if len(matches) == 0 {
		return text[:end]
	}
	slices.SortFunc(matches, func(a, b []int) int { return cmp.Compare(a[0], b[0]) })
	var out strings.Builder
	done := 0
	for _, match := range matches {
		if match[0] >= done && match[0] < end {
			out.WriteString(text[done:match[0]] + mask)
		} else if match[0] >= done {
			break
		}
		done = max(done, match[1])
	}
	return out.String() + text[min(done, end):end]
}
