package formats

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/qualm/qualm/exporter/result"
)

// promptfooFile holds the fields of promptfoo's JSON that apply to all rows.
type promptfooFile struct {
	EvalID       text
	CreatedAt    timestamp
	Timestamp    timestamp // where the summary is the whole file
	ShareableURL text
	Results      ifObject[struct{ Timestamp timestamp }]
	Config       struct {
		Description text
		Tags        fields[value]
	}
}

// promptfooRow is one test case with one prompt and provider.
type promptfooRow struct {
	Provider promptfooProvider
	Prompt   ifObject[struct{ Label, Display text }]
	TestIdx  number
	Vars     fields[value]
	TestCase struct {
		Description    text
		Vars, Metadata fields[value]
		Options        struct{ Provider promptfooProvider }
	}
	Success                               verdict
	Score, Cost, LatencyMs, FailureReason number
	Error                                 text
	Response                              struct {
		Cached     verdict
		TokenUsage struct{ Total, Prompt, Completion number }
	}
	GradingResult *promptfooGrade
}

// promptfooError is the failureReason of a case whose provider broke.
const promptfooError = 2

// promptfooGrade is the outcome of a case, of an assertion or of a set of them.
type promptfooGrade struct {
	Pass      verdict
	Score     number
	Reason    text
	Assertion *struct {
		Type, Metric text
		Weight       number
		Provider     promptfooProvider
	}
	Metadata struct {
		GraderError  verdict
		AssertionSet struct{ Metric text }
	}
	ComponentResults []promptfooGrade
}

// promptfooProvider is written as an object or as its id alone.
type promptfooProvider struct{ ID, Label text }

func (p *promptfooProvider) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() != '{' {
		return p.ID.UnmarshalJSONFrom(d)
	}
	return json.UnmarshalDecode(d, (*struct{ ID, Label text })(p))
}

func isPromptfooRow(s shape) bool {
	return s.has("success", "prompt") && s.hasAny("gradingresult", "testcase", "namedscores", "vars")
}

func isPromptfoo(s shape) bool {
	if s["results"].Kind() == '{' {
		s = s.at("results")
	}
	return s["results"].Kind() == '[' && s.has("version") && s.hasAny("stats", "prompts", "table", "timestamp")
}

func readPromptfooRows(in *input, l *layout) error {
	return eachRecord(in, l.path, func(row *promptfooRow) error { return row.add(in, result.Result{}) })
}

func readPromptfoo(in *input, l *layout) error {
	file, err := header[promptfooFile](in, l)
	if err != nil {
		return err
	}
	tags := file.Config.Tags
	run := result.Result{
		Run: string(file.EvalID), Suite: string(file.Config.Description), URL: string(file.ShareableURL),
		Env: tags.get("env", "environment").text, Version: tags.get("version").text,
		Time: cmp.Or(file.Results.value.Timestamp, file.Timestamp, file.CreatedAt).get(),
	}
	path := []string{"results", "results"}
	if l.shape["results"].Kind() == '[' {
		path = path[:1]
	}
	return eachRecord(in, path, func(row *promptfooRow) error { return row.add(in, run) })
}

func (row *promptfooRow) add(in *input, r result.Result) error {
	if row.Success.get() == result.NoVerdict {
		return &result.FieldError{Field: "success", Problem: "is missing, so this is not a row that promptfoo wrote"}
	}
	r.Subject, r.Case = string(cmp.Or(row.Provider.Label, row.Provider.ID)), row.name()
	r.Labels.Set("prompt", string(cmp.Or(row.Prompt.value.Label, row.Prompt.value.Display)))
	addLabels(&r, row.TestCase.Metadata)
	// A cached answer cost nothing and took no time, whatever the row says.
	if usage := row.Response.TokenUsage; !row.Response.Cached.isTrue() {
		r.Latency, r.Cost = row.LatencyMs.seconds(), row.Cost.get()
		r.Tokens = cmp.Or(usage.Total, sum(usage.Prompt, usage.Completion)).get()
	}
	checks := row.setOutcome(&r)
	if err := in.addToRun(&r); err != nil {
		return err
	}
	for i := range checks {
		check := checks[i].result(&r, row.TestCase.Options.Provider)
		if err := in.addToRun(&check); err != nil {
			return err
		}
	}
	return nil
}

func (row *promptfooRow) name() string {
	vars := row.TestCase.Vars
	if len(vars) == 0 {
		vars = row.Vars
	}
	name := promptfooCase(string(row.TestCase.Description), vars)
	if name == "" && row.TestIdx.Valid {
		return fmt.Sprintf("test %.0f", row.TestIdx.Value+1)
	}
	return name
}

// promptfooCase names a case by its description, else by its variables.
func promptfooCase(description string, vars fields[value]) string {
	if description != "" {
		return description
	}
	var pairs []string
	for _, v := range vars {
		if v.value.text != "" && !strings.HasPrefix(v.name, "_") {
			pairs = append(pairs, v.name+"="+v.value.compact())
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, ", ")
}

// setOutcome sets the overall outcome of the case in r, and returns its checks.
func (row *promptfooRow) setOutcome(r *result.Result) []promptfooGrade {
	grade := row.GradingResult
	// Older files have no failureReason. In those, an error is a row that was not graded.
	if row.FailureReason.Value == promptfooError || !row.FailureReason.Valid && grade == nil && row.Error != "" {
		r.Error = string(cmp.Or(row.Error, "the provider failed"))
		return nil
	}
	r.Pass, r.Score, r.Reason = row.Success.get(), row.Score.get(), string(row.Error)
	if grade == nil {
		return nil
	}
	r.Reason = string(cmp.Or(grade.Reason, row.Error))
	if broken, failure := grade.brokenJudge(); broken != nil {
		r.Score, r.Reason = result.Number{}, string(cmp.Or(failure, broken).Reason)
		if failure == nil {
			r.Pass = result.NoVerdict
		}
	}
	return grade.ComponentResults
}

// brokenJudge returns a part of g whose judge had an error, and a part that really failed.
// promptfoo reports a judge's error as a failure with score 0.
func (g *promptfooGrade) brokenJudge() (broken, failure *promptfooGrade) {
	if g.Metadata.GraderError.isTrue() && len(g.ComponentResults) == 0 {
		return g, nil
	}
	// The list repeats a set's children after it, but only the set's own result counts.
	for i := 0; i < len(g.ComponentResults); i += 1 + len(g.ComponentResults[i].ComponentResults) {
		part := &g.ComponentResults[i]
		inner, innerFailure := part.brokenJudge()
		if !part.hasZeroWeight() {
			broken = cmp.Or(broken, inner)
		}
		if part.Pass.get() == result.Failed && inner == nil {
			failure = cmp.Or(failure, part)
		} else if part.Pass.get() == result.Failed {
			failure = cmp.Or(failure, innerFailure)
		}
	}
	return broken, failure
}

// hasZeroWeight says that the assertion only measures: it passes whatever happened.
func (g *promptfooGrade) hasZeroWeight() bool {
	return g.Assertion != nil && g.Assertion.Weight == number(result.Some(0))
}

func (g *promptfooGrade) result(overall *result.Result, judge promptfooProvider) result.Result {
	r := checkOf(overall, string(cmp.Or(g.Metadata.AssertionSet.Metric, "assert-set")))
	r.Pass, r.Score, r.Reason = g.Pass.get(), g.Score.get(), string(g.Reason)
	if a := g.Assertion; a != nil {
		r.Check = string(cmp.Or(a.Metric, a.Type, "assertion"))
		if isModelGraded(string(a.Type)) {
			r.Judge = string(cmp.Or(a.Provider.ID, judge.ID))
		}
	}
	if g.hasZeroWeight() {
		r.Pass = result.NoVerdict
	}
	if broken, failure := g.brokenJudge(); broken != nil {
		r.Score = result.Number{}
		if failure == nil {
			r.Error, r.Reason = string(cmp.Or(broken.Reason, "the judge failed")), ""
		}
	}
	return r
}

func isModelGraded(assertion string) bool {
	return slices.ContainsFunc(
		[]string{"rubric", "model-graded", "g-eval", "factuality", "relevance", "context-", "select-best"},
		func(part string) bool { return strings.Contains(assertion, part) })
}
