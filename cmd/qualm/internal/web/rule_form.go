package web

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/bridge/backtest"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/cmd/qualm/internal/strictyaml"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/query"
	"github.com/qualm/qualm/rules/rulefmt"
)

type ruleForm struct {
	// Editing names the rule, unless it is a new one.
	Editing string
	Kind    *ruleKind
	Kinds   []ruleKind
	// Unfolded says that a folded field has something to show.
	Unfolded bool
	// Denied says why the caller may not save the rule.
	Denied  string
	Preview *preview
}

// preview is what a rule would do.
type preview struct {
	Sentence string
	Warnings []string
	Series   int
	// Baseline says what is compared with, if anything is; Pins are the runs, where it is pinned ones.
	Baseline string
	Pins     []runs.Key
	// Report is the backtest; NoReport says why there is none.
	Report   *backtest.Report
	NoReport string
}

const (
	backtestDays  = 14
	backtestLimit = 20 * time.Second
	shownEvents   = 8
	shownPins     = 5
)

// NewRule shows the form for a rule, which parameters may fill in.
func (v *Visit) NewRule() error {
	if name := v.Form.Get("copy"); name != "" {
		if err := v.fillForm(name); err != nil {
			return err
		}
		v.Form.Set("alert", name+"Copy")
	}
	return v.showRuleForm(nil)
}

// EditRule shows the form for a rule that exists.
func (v *Visit) EditRule() error {
	if err := v.fillForm(v.variable("name")); err != nil {
		return err
	}
	return v.showRuleForm(nil)
}

func (v *Visit) fillForm(name string) error {
	rule, err := v.Project.Rules.Get(name)
	if err != nil {
		return err
	}
	v.Form, err = formOf(rule.Compiled)
	return err
}

func (v *Visit) showRuleForm(p *preview) error {
	form := ruleForm{Editing: v.variable("name"), Kind: kindNamed(v.text("kind")), Kinds: ruleKinds, Denied: v.denied(access.AlertsWrite), Preview: p}
	form.Unfolded = slices.ContainsFunc(form.Kind.More(), func(f field) bool { return v.text(f.Name) != "" || v.formError.field == f.Name })
	if form.Kind.Kind == query.Kind {
		form.Denied = v.denied(access.Admin)
	}
	return v.render("rule-form", "Rule", form)
}

// SaveRule takes the form: it shows what the rule would do, or saves it.
func (v *Visit) SaveRule() error {
	rule, wrong := v.readRule()
	if wrong != nil {
		v.reject(wrong.Field, invalid("%s", wrong.Problem))
		return v.showRuleForm(nil)
	}
	if !v.Form.Has("save") {
		return v.showRuleForm(v.preview(rule))
	}
	verb := engine.CreateRule
	if v.variable("name") != "" {
		verb = engine.EditRule
	}
	if err := v.changeRule(verb, rule.Name, &rule.Spec); err != nil {
		v.rejectSaving("alert", err)
		return v.showRuleForm(nil)
	}
	return v.redirect(v.link("/rules/"+rule.Name, "done", "saved"))
}

// readRule makes a rule of the form, or says which field is wrong.
func (v *Visit) readRule() (*rulefmt.Compiled, *result.FieldError) {
	kind := kindNamed(v.text("kind"))
	root, err := strictyaml.Parse("YAML", []byte(v.Form.Get(restField.Name)))
	var spec rulefmt.Spec
	if err == nil {
		err = strictyaml.Decode(root, &spec) // by itself first, since only here can a key be unknown
	}
	if err != nil {
		return nil, &result.FieldError{Field: restField.Name, Problem: err.Error()}
	}
	typed := &yaml.Node{Kind: yaml.MappingNode}
	if kind.block != "" {
		block(typed, kind.block)
	}
	for _, f := range kind.keys() {
		if text := v.text(f.Name); text != "" {
			put(typed, f.Name, f.node(text))
		} else if f.Required {
			return nil, &result.FieldError{Field: f.Name, Problem: "fill this in"}
		}
	}
	if err := typed.Decode(&spec); err != nil {
		return nil, &result.FieldError{Problem: err.Error()}
	}
	if name := v.variable("name"); name != "" && spec.Alert != name {
		return nil, &result.FieldError{Field: "alert", Problem: "a rule keeps its name; to rename it, copy it and delete this one"}
	}
	if spec.Project != "" && spec.Project != v.Project.Name {
		return nil, &result.FieldError{Field: restField.Name, Problem: "the rule names another project; leave `project` out"}
	}
	rule, err := v.Config.CompileRule(root, spec)
	if err != nil {
		return nil, kind.fieldError(err)
	}
	return rule, nil
}

// fieldError returns a rule's error with the form field that it is about.
func (k *ruleKind) fieldError(err error) *result.FieldError {
	ruleErr, ok := errors.AsType[*rules.Error](err)
	if !ok {
		return &result.FieldError{Problem: err.Error()}
	}
	path := strings.Join(ruleErr.Path, ".")
	for _, f := range k.keys() {
		if f.Name == path || strings.HasPrefix(f.Name, path+".") {
			return &result.FieldError{Field: f.Name, Problem: ruleErr.Problem}
		}
	}
	return &result.FieldError{Field: restField.Name, Problem: path + ": " + ruleErr.Problem}
}

func (v *Visit) preview(rule *rulefmt.Compiled) *preview {
	p := &preview{Sentence: rule.Sentence()}
	p.NoReport = v.denied(access.AlertsRead)
	if p.NoReport != "" {
		return p
	}
	coverage := v.Project.Rules.Coverage(rule.Rule)
	p.Warnings, p.Series = coverage.Warnings, coverage.Series
	p.Baseline = baselineOf(rule, len(coverage.Pins), coverage.Scopes)
	if rule.Needs.Pin {
		p.Pins = coverage.Pins[:min(len(coverage.Pins), shownPins)]
	}
	settings, _ := v.Project.Settings()
	settings = settings.WithOnly(rule.Spec)
	settings.Rules[0].Enabled = nil
	v.backtest(p, settings)
	return p
}

// baselineOf says what a rule compares with, given how many of the scopes that it matches have a pin.
func baselineOf(rule *rulefmt.Compiled, pins, scopes int) string {
	switch {
	case rule.Needs.Pin && pins == scopes:
		return "The pinned run."
	case rule.Needs.Pin && rule.Needs.Fallback:
		return fmt.Sprintf("The pinned run. %d of %d suites have none, and there the fallback stands in.", scopes-pins, scopes)
	case rule.Needs.Pin:
		return fmt.Sprintf("The pinned run. %d of %d suites have none, and there the rule cannot fire: set a baseline on a run's page.", scopes-pins, scopes)
	}
	return rule.Needs.Baseline
}

func (v *Visit) backtest(p *preview, settings engine.Settings) {
	ctx, cancel := context.WithTimeout(v.Context(), backtestLimit)
	defer cancel()
	report, err := backtest.Project(ctx, v.Project, backtest.Options{Settings: settings, Since: v.now.Add(-backtestDays * 24 * time.Hour)})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		p.NoReport = fmt.Sprintf("There are too many results to try here within %s; `qualm backtest` has no such limit.", backtestLimit)
	case err != nil:
		p.NoReport = sentence(err.Error())
	default:
		report.MoreEvents += max(0, len(report.Events)-shownEvents)
		p.Report, report.Events = report, report.Events[:min(len(report.Events), shownEvents)]
	}
}
