package event

import (
	"strings"
	"unicode/utf8"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

const outcomeLabel = "outcome"

// matches reports whether a result of a series that the rule watches is its event.
func matches(r *rules.Rule, o *series.Observation) bool {
	for _, m := range r.ResultMatchers {
		value := o.Facts.Outcome.String()
		if m.Name != outcomeLabel {
			value = o.Labels.Get(m.Name)
		}
		if !m.Matches(value) {
			return false
		}
	}
	text := triggerOf(r).contains
	return text == "" || containsFold(o.Error, text) || containsFold(o.Reason, text)
}

// containsFold is strings.Contains in any letter case. A regular expression would cost as much as all the rest of ingest.
func containsFold(text, part string) bool {
	const lowerCaseBit = 'a' - 'A'
	first := rune(part[0])
	for i, letter := range text {
		// Most ASCII letters can be ruled out without looking at the cases of Unicode.
		mayBegin := letter|lowerCaseBit == first|lowerCaseBit || letter|first >= utf8.RuneSelf
		if mayBegin && hasPrefixFold(text[i:], part) {
			return true
		}
	}
	return false
}

// hasPrefixFold goes letter by letter, since a letter's cases may differ in length, as ß and ẞ do.
func hasPrefixFold(text, prefix string) bool {
	for _, want := range prefix {
		got, size := utf8.DecodeRuneInString(text)
		if size == 0 || got != want && !strings.EqualFold(text[:size], string(want)) {
			return false
		}
		text = text[size:]
	}
	return true
}
