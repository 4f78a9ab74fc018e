package formats

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

const maxSuiteDepth = 100

type junitProperties []struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

func (ps junitProperties) get(names ...string) string {
	for _, name := range names {
		for _, p := range ps {
			if strings.EqualFold(p.Name, name) {
				return p.Value
			}
		}
	}
	return ""
}

func (ps junitProperties) number(names ...string) result.Number {
	n, _ := parseNumber(ps.get(names...)) // properties are free text, and may mean anything
	return n
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (p *junitProblem) String() string { return cmp.Or(p.Message, strings.TrimSpace(p.Text)) }

type junitCase struct {
	Class      string          `xml:"classname,attr"`
	Name       string          `xml:"name,attr"`
	Time       string          `xml:"time,attr"`
	Status     string          `xml:"status,attr"`
	Properties junitProperties `xml:"properties>property"`
	Failure    *junitProblem   `xml:"failure"`
	Error      *junitProblem   `xml:"error"`
	Skipped    *junitProblem   `xml:"skipped"`
}

type junitReader struct {
	in        *input
	d         *xml.Decoder
	promptfoo bool
	previous  junitCase
}

func readJUnit(in *input, _ *layout) error {
	tokens := newXMLTokens(in)
	j := &junitReader{in: in, d: xml.NewTokenDecoder(tokens)}
	err := j.suite(result.Result{}, 0)
	if err == nil || errors.Is(err, ErrUnknown) {
		return err
	}
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok && strings.Contains(syntax.Msg, "EOF") {
		err = errors.New("the XML is cut off; expected the rest of it, so let the tool finish or copy the file again")
	} else if ok {
		err = errors.New("not valid XML: " + usertext.Cut(syntax.Msg, 200))
	}
	return &result.LineError{Line: tokens.line(), Err: err}
}

// suite reads to the end of the current element. A suite's fields apply to everything inside it.
func (j *junitReader) suite(r result.Result, depth int) error {
	if depth > maxSuiteDepth {
		return fmt.Errorf("the suites are nested deeper than the limit of %d levels", maxSuiteDepth)
	}
	for {
		token, err := j.d.Token()
		if _, end := token.(xml.EndElement); end || errors.Is(err, io.EOF) {
			return nil
		}
		if start, ok := token.(xml.StartElement); ok {
			err = j.element(&r, start, depth)
		} else if doctype, ok := token.(xml.Directive); ok && strings.EqualFold(string(doctype), "doctype html") {
			err = notJUnit("html")
		}
		if err != nil {
			return err
		}
	}
}

func (j *junitReader) element(r *result.Result, start xml.StartElement, depth int) error {
	switch name := start.Name.Local; {
	case name == "testsuites" || name == "testsuite":
		inner, err := j.enter(*r, start)
		if err != nil {
			return err
		}
		return j.suite(inner, depth+1)
	case depth == 0:
		return notJUnit(name)
	case name == "properties":
		var list struct {
			Properties junitProperties `xml:"property"`
		}
		err := j.d.DecodeElement(&list, &start)
		r.Subject = cmp.Or(list.Properties.get("model"), r.Subject)
		list.Properties.applyTo(r)
		return err
	case name == "testcase":
		var c junitCase
		if err := j.d.DecodeElement(&c, &start); err != nil {
			return err
		}
		return j.add(*r, &c)
	}
	return j.d.Skip()
}

func notJUnit(root string) error {
	return unknownFormat(fmt.Sprintf(": it begins with the element %s, and JUnit with testsuite. "+
		"If promptfoo wrote it, have it write .json instead: its .xml and .html are not read", usertext.Quote(root)))
}

func (j *junitReader) enter(r result.Result, start xml.StartElement) (_ result.Result, err error) {
	for _, attribute := range start.Attr {
		switch value := attribute.Value; {
		case attribute.Name.Local == "name" && start.Name.Local == "testsuites":
			j.promptfoo = value == "promptfoo"
		case attribute.Name.Local == "name":
			r.Suite = value
		case attribute.Name.Local == "timestamp" && value != "":
			if r.Time, err = parseTime(value); err != nil {
				return r, &result.FieldError{Field: "timestamp", Problem: err.Error()}
			}
		}
	}
	return r, nil
}

func (ps junitProperties) applyTo(r *result.Result) {
	r.Subject = cmp.Or(ps.get("subject", "agent"), r.Subject)
	r.Version = cmp.Or(ps.get("version"), r.Version)
	r.Env = cmp.Or(ps.get("env", "environment"), r.Env)
	r.Run = cmp.Or(ps.get("run"), r.Run)
}

// add gives a test two results: one for overall, by which a run is compared
// case by case, and one for the test's function as a check.
func (j *junitReader) add(r result.Result, c *junitCase) error {
	// pytest lists a failed test again when its teardown breaks as well.
	again := c.Error != nil && j.previous.Failure != nil && c.Name == j.previous.Name && c.Class == j.previous.Class
	j.previous = *c
	if again {
		return nil
	}
	c.Properties.applyTo(&r)
	c.setOutcome(&r)
	if c.Time != "" {
		r.Latency, _ = decimalPoint.parse(c.Time, false) // an unreadable duration is ignored
	}
	if j.promptfoo {
		return j.addPromptfoo(r, c)
	}
	r.Case = c.Name
	if c.Class != "" && !strings.HasPrefix(c.Name, c.Class+" ") && c.Class != c.Name {
		r.Case = c.Class + "." + c.Name
	}
	check := checkOf(&r, r.Case)
	check.Case = c.Name
	if function, parameter, found := strings.Cut(c.Name, "["); found && function != "" && strings.HasSuffix(parameter, "]") {
		check.Check, check.Case = strings.TrimSuffix(r.Case, "["+parameter), strings.TrimSuffix(parameter, "]")
	}
	c.setOutcome(&check)
	check.Judge = c.Properties.get("judge")
	check.Score = c.Properties.number("score")
	r.Cost = c.Properties.number("cost", "cost_usd")
	r.Tokens = c.Properties.number("tokens", "total_tokens")
	if err := j.in.addToRun(&r); err != nil {
		return err
	}
	return j.in.addToRun(&check)
}

func (c *junitCase) setOutcome(r *result.Result) {
	switch {
	case c.Failure != nil:
		r.Pass, r.Reason = result.Failed, c.Failure.String()
	case c.Error != nil:
		r.Error = cmp.Or(c.Error.String(), "the test broke")
	case c.Skipped != nil:
		r.Skip, r.Reason = true, c.Skipped.String()
	case slices.Contains([]string{"notrun", "disabled", "skipped"}, c.Status):
		r.Skip = true
	default:
		r.Pass = result.Passed
	}
}

var promptfooTestNumber = regexp.MustCompile(`^test \d+: `)

// addPromptfoo leaves the score out: only failures have one, so its mean would mislead.
func (j *junitReader) addPromptfoo(r result.Result, c *junitCase) error {
	if m := promptfooHeader.FindStringSubmatch(r.Suite); m != nil {
		r.Subject, r.Suite = m[1], ""
		r.Labels.Set("prompt", m[2])
	}
	r.Case = promptfooTestNumber.ReplaceAllString(c.Name, "")
	if c.Failure != nil {
		r.Reason = cmp.Or(strings.TrimSpace(c.Failure.Text), r.Reason)
	}
	return j.in.addToRun(&r)
}
