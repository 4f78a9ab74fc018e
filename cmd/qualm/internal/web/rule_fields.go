package web

import (
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/absent"
	"github.com/qualm/qualm/rules/drift"
	"github.com/qualm/qualm/rules/event"
	"github.com/qualm/qualm/rules/query"
	"github.com/qualm/qualm/rules/regression"
	"github.com/qualm/qualm/rules/rulefmt"
	"github.com/qualm/qualm/rules/when"
)

// field is an input of a form. For a rule, its name is the path of its key: drift.z.
type field struct {
	Name, Label, Example, Hint string
	Shape                      inputType
	Choices                    []string
	Required, Wide             bool
}

// inputType is the kind of input that a field has.
type inputType string

const (
	word   inputType = ""
	lines  inputType = "lines"  // a list, an item a line
	commas inputType = "commas" // a list on one line
	prose  inputType = "prose"  // one text of several lines
	flag   inputType = "flag"
)

// ruleKind is a kind of rule, with the fields of its form.
type ruleKind struct {
	Kind        rules.Kind
	Name, About string
	// block is the key that makes a rule of this kind even if it is empty.
	block  string
	Fields []field
}

var (
	whenField = field{Name: "when", Label: "Conditions, one a line", Example: "pass_rate < pinned - 0.05", Shape: lines, Required: true,
		Hint: "A measure, an operator, and a number, pinned or previous. Measures: " + strings.Join(series.MeasureNames, ", ") + "."}
	requireField  = field{Name: "require", Label: "How many must hold", Example: "any", Hint: "any, all or a number"}
	samplesField  = field{Name: "min_samples", Label: "Least samples", Hint: "Fewer decide nothing."}
	fallbackField = field{Name: "fallback", Label: "Fallback", Hint: "Stands in for a missing baseline."}
	streakField   = field{Name: "streak", Label: "Breaches before it fires", Example: "1", Hint: "3, or 3 of 5"}
)

var ruleKinds = withPlainForms([]ruleKind{
	{when.KindRun, "Run", "Judges each completed run, and each result that is part of none.", "", []field{
		whenField, requireField, streakField, samplesField, fallbackField, {Name: "runs_only", Label: "Judge runs only", Shape: flag},
	}},
	{when.KindWindow, "Window", "Judges the results of a sliding stretch of time.", "", []field{
		whenField, {Name: "over", Label: "Window", Example: "1h", Hint: "From 1m to 30d.", Required: true}, {Name: "every", Label: "Judged every", Example: "1m"},
		requireField, streakField, samplesField, fallbackField,
	}},
	{regression.Kind, "Regression", "Learns the usual level, and fires once the evidence of a change for the worse adds up.", "regression", []field{
		{Name: "regression.measure", Label: "Measure", Choices: []string{"pass_rate", "score", "cost", "latency"}},
		{Name: "regression.baseline", Label: "Baseline", Choices: []string{"", "pinned"}, Example: "learned"},
		{Name: "regression.min_change", Label: "Least change", Example: "0.05"},
		{Name: "regression.false_alarms_per_year", Label: "False alarms a year", Example: "1", Hint: "For all its groups together."},
	}},
	{drift.Kind, "Drift", "Compares each day with the days before it.", "drift", []field{
		{Name: "drift.measures", Label: "Measures", Example: "score, pass_rate, cost, latency", Shape: commas},
		{Name: "drift.z", Label: "Deviations from the mean", Example: "2.5"},
		{Name: "drift.days", Label: "Days in the baseline", Example: "14"}, {Name: "drift.min_days", Label: "Least days", Example: "5"},
	}},
	{absent.Kind, "Absent", "Fires when results stop arriving.", "", []field{
		{Name: "absent", Label: "Silent for", Example: "26h", Hint: "A duration; auto to learn the usual gap; or alone, for a check that stops while others go on.", Required: true},
	}},
	{event.Kind, "Event", "Fires on a single result. Its matchers may name any label, and outcome.", "event", []field{
		{Name: "event.contains", Label: "Error or reason contains", Example: "timed out"}, {Name: "event.quiet", Label: "Ends after quiet for", Example: "5m"},
	}},
	{query.Kind, "Query", "Asks Prometheus or ClickHouse. Each series or row is a group.", "query", []field{
		{Name: "query.datasource", Label: "Datasource", Required: true}, {Name: "query.every", Label: "Asked every", Example: "1m"},
		{Name: "query.promql", Label: "PromQL", Shape: prose}, {Name: "query.sql", Label: "Or SQL", Shape: prose},
		{Name: "query.when", Label: "Condition", Example: "value > 100", Hint: "With none, all that is returned breaches."}, streakField,
	}},
})

// withPlainForms adds a form for each kind that has none. The kind's own keys are typed as YAML, in restField.
func withPlainForms(forms []ruleKind) []ruleKind {
	for _, kind := range rulefmt.BlockKinds() {
		if slices.ContainsFunc(forms, func(form ruleKind) bool { return form.Kind == kind.Kind }) {
			continue
		}
		about := "Open “Grouping, routing and repeats”, and write its settings as YAML under “" + kind.Key + ":”."
		forms = append(forms, ruleKind{Kind: kind.Kind, Name: capitalize(humanize(kind.Key)), About: about, block: kind.Key})
	}
	return forms
}

// Of the keys that all kinds have, these come before a kind's own, and the others are folded away.
var (
	nameFields = []field{
		{Name: "alert", Label: "Name", Example: "PassRateFell", Required: true},
		{Name: "severity", Label: "Severity", Choices: []string{"", "critical", "info"}, Example: "warning"},
	}
	matchField = field{Name: "match", Label: "Which series", Example: `subject="support-bot", env!="pr"`, Shape: lines, Hint: "Alertmanager matchers. With none, every series."}
	moreFields = []field{
		{Name: "by", Label: "One alert for each", Example: "subject, suite, check, env", Shape: commas},
		{Name: "owner", Label: "Owner", Hint: "A label to route by."},
		{Name: "repeat", Label: "Repeat", Example: "never", Hint: "never, each or a duration"},
		{Name: "cooldown", Label: "Cooldown"},
		{Name: "resolve", Label: "Resolved by", Choices: []string{"", "manual"}, Example: "recovery"},
		{Name: "annotations.runbook_url", Label: "Runbook address"},
	}
	// restField holds the keys that have no field, so that an edit loses none.
	restField = field{Name: "rest", Label: "Any other keys, as YAML", Example: "recover_after: 3", Shape: prose}
)

func kindNamed(name string) *ruleKind {
	return &ruleKinds[max(0, slices.IndexFunc(ruleKinds, func(k ruleKind) bool { return string(k.Kind) == name }))]
}

// Main returns the fields that are always in view.
func (k *ruleKind) Main() []field {
	if k.Kind == query.Kind {
		return slices.Concat(nameFields, k.Fields)
	}
	return slices.Concat(nameFields, []field{matchField}, k.Fields)
}

// More returns those that are folded away.
func (k *ruleKind) More() []field { return append(slices.Clone(moreFields), restField) }

func (k *ruleKind) keys() []field { return slices.Concat(k.Main(), moreFields) }

func scalar(tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}
}

// node returns what was typed into the field as YAML.
func (f *field) node(text string) *yaml.Node {
	separator := map[inputType]string{lines: "\n", commas: ","}[f.Shape]
	if f.Shape == flag {
		return scalar("!!bool", "true")
	} else if separator == "" {
		return scalar("!!str", text)
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for item := range strings.SplitSeq(text, separator) {
		item = strings.TrimSpace(item)
		if item != "" {
			list.Content = append(list.Content, scalar("!!str", item))
		}
	}
	return list
}

// text is the reverse of node. It returns nothing for a value that the field cannot show.
func (f *field) text(value *yaml.Node) string {
	if f.Choices != nil && !slices.Contains(f.Choices, value.Value) || f.Shape == word && strings.Contains(value.Value, "\n") {
		return ""
	}
	if value.Kind == yaml.ScalarNode {
		return value.Value
	}
	var items []string
	for _, item := range value.Content {
		items = append(items, item.Value)
	}
	return strings.Join(items, map[inputType]string{lines: "\n", commas: ", "}[f.Shape])
}

// find returns the index of a key's value in a mapping, or -1.
func find(mapping *yaml.Node, key string) int {
	for i := 1; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i-1].Value == key {
			return i
		}
	}
	return -1
}

// block returns the mapping under a key, which it adds if need be.
func block(mapping *yaml.Node, key string) *yaml.Node {
	if find(mapping, key) < 0 {
		put(mapping, key, &yaml.Node{Kind: yaml.MappingNode})
	}
	return mapping.Content[find(mapping, key)]
}

// put sets the value at a path.
func put(mapping *yaml.Node, path string, value *yaml.Node) {
	if key, rest, nested := strings.Cut(path, "."); nested {
		put(block(mapping, key), rest, value)
	} else if i := find(mapping, key); i >= 0 {
		mapping.Content[i] = value
	} else {
		mapping.Content = append(mapping.Content, scalar("!!str", key), value)
	}
}

// take moves the value at a path out of a mapping and returns it as the field's text. A block that is left empty goes too.
func (f *field) take(mapping *yaml.Node, path string) (text string) {
	key, rest, nested := strings.Cut(path, ".")
	i := find(mapping, key)
	if i < 0 {
		return ""
	}
	value := mapping.Content[i]
	if nested {
		text = f.take(value, rest)
	} else {
		text = f.text(value)
	}
	if nested && len(value.Content) == 0 || !nested && text != "" {
		mapping.Content = slices.Delete(mapping.Content, i-1, i+1)
	}
	return text
}

// formOf returns a rule as its form's fields hold it.
func formOf(rule *rulefmt.Compiled) (url.Values, error) {
	var root yaml.Node
	if err := root.Encode(rule.Spec); err != nil {
		return nil, err
	}
	form := url.Values{"kind": {string(rule.Kind)}}
	for _, f := range kindNamed(string(rule.Kind)).keys() {
		form.Set(f.Name, f.take(&root, f.Name))
	}
	if len(root.Content) == 0 {
		return form, nil
	}
	rest, err := yamlText(&root)
	form.Set(restField.Name, rest)
	return form, err
}

func yamlText(node *yaml.Node) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(node)
	return text.String(), err
}
