package rulefmt

import (
	"fmt"
	"regexp/syntax"
	"strings"

	"github.com/prometheus/alertmanager/matcher/parse"

	"github.com/qualm/qualm/rules"
)

const (
	// MaxSize bounds the matchers of a rule or a request. A size is a length
	// in characters, with each repeat in a regular expression written out.
	MaxSize = 250_000
	// entrySize is what a label, an annotation or a condition counts for.
	entrySize = 4
	// A class such as \pL lists hundreds of ranges. This many of their ends take as much memory as a character.
	rangeEndsPerCharacter = 32
	// maxRepeat is the most that Go lets repeats multiply to.
	maxRepeat = 1000
)

// CheckSize refuses a rule that would take too much memory to compile. Its error is a *rules.Error.
// Compile does not call it, so that a rule that is already stored always opens.
func (spec *Spec) CheckSize() error {
	size := 0
	for _, text := range spec.Match {
		more, err := MatchersSize(text)
		if size += more; size <= MaxSize {
			continue
		}
		problem := fmt.Sprintf("is over the limit of %d characters, with repeats such as {100} written out; use + or * instead, or split the rule", MaxSize)
		if err != nil {
			problem = fmt.Sprintf(badMatchers, err)
		}
		return &rules.Error{Rule: spec.Alert, Path: []string{"match"}, Problem: problem}
	}
	// Each override is compiled as a whole rule.
	size += entrySize * (len(spec.Labels) + len(spec.Annotations) + len(spec.When) + len(spec.By) + len(spec.Expect))
	if len(spec.Overrides) > 0 && size > MaxSize/(1+len(spec.Overrides)) {
		problem := fmt.Sprintf("take the rule over the limit of %d characters, since each repeats its match; split the rule", MaxSize)
		return &rules.Error{Rule: spec.Alert, Path: []string{"overrides"}, Problem: problem}
	}
	return nil
}

// withoutRegexps turns matchers into ones that parse without compiling their values.
var withoutRegexps = strings.NewReplacer("=~", "= ", "!~", "!=")

// MatchersSize measures a list of matchers without compiling them, and stops once past MaxSize.
// With a syntax error it returns the most that the size could be, since a parser compiles what comes before the error.
func MatchersSize(text string) (int, error) {
	plain := withoutRegexps.Replace(text)
	if len(text) > MaxSize || plain == text {
		return len(text), nil
	}
	matchers, err := parse.Matchers(plain)
	if err != nil {
		return len(text) * maxRepeat, err
	}
	size := len(text)
	for _, m := range matchers {
		if size += RegexpSize(m.Value) - len(m.Value); size > MaxSize {
			break
		}
	}
	return size, nil
}

// RegexpSize measures a matcher's regular expression without compiling it.
func RegexpSize(pattern string) int {
	if len(pattern) > MaxSize {
		return len(pattern)
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil { // Alertmanager adds these brackets, which can make it valid
		parsed, err = syntax.Parse("(?:"+pattern+")", syntax.Perl)
	}
	if err != nil {
		return len(pattern)
	}
	return max(len(pattern), writtenOut(parsed))
}

func writtenOut(re *syntax.Regexp) int {
	size := len(re.Rune)
	if re.Op == syntax.OpCharClass {
		size /= rangeEndsPerCharacter
	}
	for _, sub := range re.Sub {
		size += writtenOut(sub)
	}
	if re.Op == syntax.OpRepeat {
		return size * max(re.Min, re.Max, 1)
	}
	if re.Op == syntax.OpLiteral {
		return size
	}
	return size + 1
}
