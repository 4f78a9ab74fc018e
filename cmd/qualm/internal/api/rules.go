package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
	"github.com/qualm/qualm/cmd/qualm/internal/strictyaml"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// Rule is a rule as the API shows it: as written, with what qualm knows of it.
// It can be sent back as it is, since the additions are then ignored.
type Rule struct {
	rulefmt.Spec `yaml:",inline"`
	Name         string         `json:"name" yaml:"name"`
	Kind         rules.Kind     `json:"kind" yaml:"kind"`
	Source       string         `json:"source" yaml:"source"` // file, api or starter
	Sentence     string         `json:"sentence" yaml:"sentence"`
	States       map[string]int `json:"states" yaml:"states"` // how many groups are in each
	Warnings     []string       `json:"warnings,omitempty" yaml:"warnings"`
}

// Rules lists rules.
type Rules struct {
	Rules []Rule `json:"rules"`
}

func ruleOf(status service.Rule) Rule {
	r := Rule{Spec: status.Spec, Name: status.Name, Kind: status.Kind, Source: "file", Sentence: status.Sentence(), States: map[string]int{}}
	r.Enabled = &status.Enabled
	if status.FromAPI {
		r.Source = "api"
	} else if status.BuiltIn {
		r.Source = "starter"
	}
	for state, count := range status.States {
		r.States[state.String()] = count
	}
	r.Warnings = status.Warnings
	return r
}

func (c *call) listRules() error {
	source, format := choices(&c.query, "source", "file", "api", "starter"), choices(&c.query, "format", "json", "yaml")
	if err := c.query.done(); err != nil {
		return err
	}
	list := Rules{[]Rule{}}
	for _, rule := range c.project.Rules.List() {
		if r := ruleOf(rule); len(source) == 0 || slices.Contains(source, r.Source) {
			list.Rules = append(list.Rules, r)
		}
	}
	if len(format) == 0 || format[0] == "json" {
		return reply(c, http.StatusOK, list, nil)
	}
	file := config.RuleFile{Rules: []rulefmt.Spec{}}
	for _, r := range list.Rules {
		if *r.Enabled {
			r.Enabled = nil
		}
		file.Rules = append(file.Rules, r.Spec)
	}
	c.w.Header().Set("Content-Type", "application/yaml")
	encoder := yaml.NewEncoder(c.w)
	encoder.SetIndent(2)
	return cmp.Or(encoder.Encode(file), encoder.Close())
}

func (c *call) getRule() error {
	if err := c.query.done(); err != nil {
		return err
	}
	return c.replyRule(http.StatusOK, c.variable("name"))
}

func (c *call) replyRule(code int, name string) error {
	rule, err := c.project.Rules.Get(name)
	if err != nil {
		return err
	}
	return reply(c, code, ruleOf(rule), nil)
}

// readRule reads a rule from a body of YAML or JSON, and checks it.
func (c *call) readRule() (*rulefmt.Spec, error) {
	data, err := c.document()
	if err != nil {
		return nil, err
	}
	// YAML accepts all JSON except escaped surrogate pairs, so JSON with those is encoded again first.
	if bytes.Contains(bytes.ToLower(data), []byte(`\ud`)) && json.Valid(data) {
		var value any
		if json.Unmarshal(data, &value) == nil {
			data, _ = json.MarshalIndent(value, "", " ") // it has just been read
		}
	}
	at, err := strictyaml.Parse("rule", data)
	var rule Rule
	if err == nil {
		err = strictyaml.Decode(at, &rule)
	}
	if err != nil {
		return nil, invalid(err)
	}
	spec, named := &rule.Spec, c.variable("name")
	spec.Alert = cmp.Or(spec.Alert, rule.Name, named)
	if named != "" && spec.Alert != named {
		return nil, statusf(http.StatusBadRequest, "the body names the rule %s and the path %s; to rename a rule, use `qualm rules rename` or POST to its /rename", usertext.Quote(spec.Alert), usertext.Quote(named))
	}
	if spec.Project != "" && spec.Project != c.project.Name {
		return nil, statusf(http.StatusBadRequest, "the rule names the project %s, but is sent to %s; leave `project` out", usertext.Quote(spec.Project), c.project.Name)
	}
	if spec.Query != nil && !c.caller.HasScope(access.Admin) {
		return nil, statusf(http.StatusForbidden, "the token %q lacks the scope admin, which writing a query rule needs", c.caller.Name)
	}
	_, err = c.Config.CompileRule(at, *spec)
	return spec, invalid(err)
}

func (c *call) changeRule(verb engine.RuleVerb, name string, spec *rulefmt.Spec) error {
	if err := c.query.done(); err != nil {
		return err
	}
	return c.project.Rules.Change(c.Context(), engine.RuleChange{Verb: verb, Name: name, Spec: spec, Admin: c.caller.HasScope(access.Admin)})
}

func writeRule(verb engine.RuleVerb) func(*call) error {
	return func(c *call) error {
		spec, err := c.readRule()
		if err == nil {
			err = c.changeRule(verb, spec.Alert, spec)
		}
		switch {
		case err != nil:
			return err
		case verb == engine.CreateRule:
			return c.replyRule(http.StatusCreated, spec.Alert)
		case spec.Enabled == nil: // the rule stays enabled or disabled
			return c.getRule()
		case *spec.Enabled:
			return switchRule(engine.EnableRule)(c)
		}
		return switchRule(engine.DisableRule)(c)
	}
}

func switchRule(verb engine.RuleVerb) func(*call) error {
	return func(c *call) error {
		if err := c.changeRule(verb, c.variable("name"), nil); err != nil {
			return err
		}
		return c.getRule()
	}
}

func (c *call) renameRule() error {
	to := c.query.text("to")
	if to == "" {
		c.query.fail("to", "give the rule's new name")
	}
	if err := c.query.done(); err != nil {
		return err
	}
	change := engine.RuleChange{Verb: engine.RenameRule, Name: c.variable("name"), NewName: to, Admin: c.caller.HasScope(access.Admin)}
	if err := c.project.Rules.Change(c.Context(), change); err != nil {
		return err
	}
	return c.replyRule(http.StatusOK, to)
}

// Done is the answer of a call that has nothing else to show.
type Done struct {
	Message string `json:"message"`
}

func (c *call) deleteRule() error {
	name := c.variable("name")
	return reply(c, http.StatusOK, Done{"Deleted " + name + "; its incidents are kept."}, c.changeRule(engine.DeleteRule, name, nil))
}

func (c *call) testRule() error {
	name := c.variable("name")
	err := c.query.done()
	if err == nil {
		err = c.project.Incidents.SendTest(c.Context(), name, c.caller.Author(""))
	}
	return reply(c, http.StatusOK, Done{"A test of " + name + " is on its way; the delivery log will show where it went."}, err)
}

func (c *call) evaluateRule() error {
	name := c.variable("name")
	if err := c.query.done(); err != nil {
		return err
	}
	if err := c.project.Rules.Evaluate(c.Context(), name, c.Config.Ask); err != nil {
		return err
	}
	why, err := c.project.Rules.Why(service.Question{Question: engine.Question{Rule: name, Limit: defaultLimit}, Steps: 1})
	return reply(c, http.StatusOK, why, err)
}

const defaultSteps = 10

func (c *call) why() error {
	q := &c.query
	question := service.Question{
		Question: engine.Question{Rule: q.text("rule"), Labels: c.seriesLabels("measure"), Limit: q.limit()},
		At:       q.time("at", c.now()), Steps: q.number("steps", defaultSteps, 0, maxLimit),
	}
	if err := q.done(); err != nil {
		return err
	}
	why, err := c.project.Rules.Why(question)
	return reply(c, http.StatusOK, why, err)
}
