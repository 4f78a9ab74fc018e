package regression

import (
	"slices"
	"strings"
	"unicode"
)

type labelKind uint8

// The kinds of label. The numbers are stored.
const (
	// audience is who is asking, such as a tenant or a language. A shift among its values is no regression.
	audience labelKind = iota
	// release is what a release changes, such as the model. Its values are held to one standard.
	release
	// replaced is an audience whose values have all been replaced, as pods are. It counts as a release until an old value returns.
	replaced
	// ignored describes the outcome, or is the same for the whole group.
	ignored
)

var (
	releaseWords = []string{
		"version", "model", "prompt", "release", "revision", "rev", "commit", "sha", "build", "deploy", "deployment",
		"canary", "variant", "experiment", "arm", "provider", "llm", "image", "branch", "config", "temperature",
		"pod", "host", "instance", "node", "replica",
	}
	outcomeWords = []string{
		"error", "reason", "status", "outcome", "result", "verdict", "grade", "score", "rating", "feedback", "severity", "success",
		"fail", "failed", "failure", "pass", "passed", "fallback", "refused", "refusal", "blocked", "flagged", "timeout", "retry",
	}
)

// kindOf tells a label's kind from the words of its name.
func kindOf(name string) labelKind {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteRune(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	words := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
	hasAny := func(list []string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(list, word) })
	}
	switch {
	case hasAny(outcomeWords):
		return ignored
	case hasAny(releaseWords):
		return release
	}
	return audience
}
