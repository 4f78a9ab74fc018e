package formats

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

var (
	promptfooHeader = regexp.MustCompile(`(?s)^\[(.+?)\] ?(.*)$`)
	// Older versions put all of an outcome in one cell: [FAIL] (0.50, tone: 0.30) output Fail Reason: why
	promptfooCell = regexp.MustCompile(`^\[(PASS|FAIL|ERROR)\] \(([^,)]*)(?:, (.*))?\)\s*`)
)

var errTooManyScores = fmt.Errorf("the named scores are %w of %d MiB once decoded", ErrTooLarge, maxRecordMemory>>20)

func isPromptfooCSV(s shape) bool {
	for name := range s {
		if !s.hasAny("subject", "check") && isProviderColumn(name) {
			return true
		}
	}
	return s.has("status", "namedscores")
}

// isProviderColumn matches "[provider] prompt", but not a list such as ["a", "b"].
func isProviderColumn(name string) bool {
	return promptfooHeader.MatchString(name) && !strings.HasSuffix(name, "]") && len(name) > 3 && name[1] != '"' && name[1] != '\''
}

// promptfooColumns are the columns of one provider and prompt. The first holds the output.
type promptfooColumns struct {
	subject, prompt string
	first           int
	names           []string // folded
}

func readPromptfooCSV(in *input, l *layout) error {
	names := l.table.names
	var groups []promptfooColumns
	for i, name := range names {
		m := promptfooHeader.FindStringSubmatch(name)
		if m != nil {
			groups = append(groups, promptfooColumns{subject: m[1], prompt: m[2], first: i})
		} else if i+3 < len(names) && fold(names[i+1]) == "status" && fold(names[i+3]) == "namedscores" {
			groups = append(groups, promptfooColumns{prompt: name, first: i})
		}
		if len(groups) > 0 {
			groups[len(groups)-1].names = append(groups[len(groups)-1].names, fold(name))
		}
	}
	if len(groups) == 0 {
		return errors.New(`expected promptfoo's columns, such as "[provider] prompt"; push its .json output instead`)
	}
	var vars fields[value]
	return l.table.rows(func(cells []string) error {
		description := ""
		vars = vars[:0]
		for i, name := range names[:groups[0].first] {
			if i == 0 && strings.EqualFold(name, "description") {
				description = cells[i]
			} else {
				vars = append(vars, field[value]{name, value{kind: '"', text: cells[i]}})
			}
		}
		name := promptfooCase(description, vars)
		for _, g := range groups {
			if err := g.add(in, name, cells[g.first:]); err != nil {
				return fmt.Errorf("column %s: %w", usertext.Quote(names[g.first]), err)
			}
		}
		return nil
	})
}

// promptfooOutcome is a case with one provider and prompt, as CSV holds it.
type promptfooOutcome struct {
	status, score, reason, output string
	named                         fields[text]
}

func (g *promptfooColumns) outcome(cells []string) (o promptfooOutcome, err error) {
	cell := func(name string) string {
		if i := slices.Index(g.names, name); i > 0 {
			return cells[i]
		}
		return ""
	}
	o = promptfooOutcome{status: cell("status"), score: cell("score"), reason: cell("graderreason"), output: cells[0]}
	if named := cell("namedscores"); named != "" {
		if err := unmarshal([]byte(named), &o.named); errors.Is(err, ErrTooLarge) {
			return o, errTooManyScores
		} else if err != nil {
			return o, fmt.Errorf("the named scores %s are not JSON; push promptfoo's .json output instead", usertext.Quote(named))
		}
	}
	if o.status != "" || o.output == "" {
		return o, nil
	}
	m := promptfooCell.FindStringSubmatch(o.output)
	if m == nil {
		return o, errors.New("has an output but no status; push promptfoo's .json output instead")
	}
	o.status, o.score, o.output = m[1], m[2], o.output[len(m[0]):]
	if i := strings.LastIndex(o.output, "Reason: "); i >= 0 && o.reason == "" {
		o.reason = o.output[i+len("Reason: "):]
	}
	if strings.Count(m[3], ", ") > maxRecordMemory/leastValueMemory {
		return o, errTooManyScores
	}
	for pair := range strings.SplitSeq(m[3], ", ") {
		if i := strings.LastIndex(pair, ": "); i > 0 {
			o.named = append(o.named, field[text]{pair[:i], text(pair[i+2:])})
		}
	}
	return o, nil
}

func (g *promptfooColumns) add(in *input, name string, cells []string) error {
	o, err := g.outcome(cells)
	if err != nil || o.status == "" { // this provider did not run this case
		return err
	}
	r := result.Result{Subject: g.subject, Case: name, Reason: o.reason, Pass: cellVerdict(o.status)}
	r.Labels.Set("prompt", g.prompt)
	if strings.EqualFold(o.status, "error") {
		r.Error = cmp.Or(o.output, "the provider failed")
	} else if r.Pass == result.NoVerdict {
		return fmt.Errorf("the status %s is not PASS, FAIL or ERROR", usertext.Quote(o.status))
	}
	if !isMissing(o.score) {
		if r.Score, err = decimalComma.parse(o.score, false); err != nil {
			return fmt.Errorf("the score %w", err)
		}
	}
	if err := in.addToRun(&r); err != nil {
		return err
	}
	for _, metric := range o.named {
		check := checkOf(&r, metric.name)
		value{kind: '"', text: string(metric.value)}.applyTo(&check)
		if err := in.addToRun(&check); err != nil {
			return err
		}
	}
	return nil
}
