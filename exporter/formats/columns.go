package formats

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// headers lists the folded column names for each field, the preferred one first.
// "question" is not a field: it names a case that has no other name.
var headers = map[string]string{
	"subject":       "subject agent agentname model modelname",
	"check":         "check checkname metric metricname criterion rubric evaluator scorer annotationname",
	"suite":         "suite task dataset benchmark",
	"env":           "env environment",
	"run":           "run runid",
	"case":          "case caseid testcase test testid testname sampleid exampleid questionid traceid spanid context.spanid",
	"question":      "userinput question questions input inputs query",
	"score":         "score result.score value rating",
	"pass":          "pass passed success iscorrect correct",
	"grade":         "grade verdict outcome result label result.label status",
	"error":         "error errormessage",
	"skip":          "skip skipped",
	"reason":        "reason reasoning explanation result.explanation rationale justification comment",
	"url":           "url link",
	"latency":       "latency latencys latencysec latencyseconds latency(s) latencyms latency(ms) duration durations durationseconds durationms executiontime executiontimems responsetime responsetimems",
	"cost":          "cost costusd cost(usd) cost($) totalcost costmicrousd",
	"tokens":        "tokens totaltokens",
	"reported_cost": "reportedcost",
	"version":       "version subjectversion modelversion",
	"judge":         "judge judgemodel",
	"human":         "human annotatorkind",
	"simulated":     "simulated",
	"n":             "n",
	"id":            "id",
	"time":          "time timestamp datetime createdat date",
}

// knownColumns holds every name in headers.
var knownColumns = func() map[string]struct{} {
	known := map[string]struct{}{}
	for _, names := range headers {
		for name := range strings.FieldsSeq(names) {
			known[name] = struct{}{}
		}
	}
	return known
}()

var (
	// contentColumn matches inputs, outputs and row numbers, which are neither scores nor labels.
	contentColumn = regexp.MustCompile(`^(|unnamed:\d+|index|level0|row|#|.*(input|output|prompt|question|answer|response|reference|context|groundtruth|target|text|content|completion)s?)$`)
	// checkColumn matches a column that belongs to one check: tone_score, tone/v1/justification, scores.tone.
	checkColumn = regexp.MustCompile(`(?i)^(?:(?:scores|metrics)\.)?(.+?)(?:/v\d+)?(?:[/_ .](score|pass|passed|reason|reasoning|justification|rationale|explanation|error|error_message)|/(value|grade))$|^(?:scores|metrics)\.(.+)$`)
)

// binding says that a column holds a field.
type binding struct {
	field   string
	column  int
	perUnit float64 // how many of the column's units make one of the field's
}

// checkBindings are the columns of one check, in a table with several to a row.
type checkBindings struct {
	name     string
	bindings []binding
}

// plan says what each column of a table becomes.
type plan struct {
	columns []column
	row     []binding
	checks  []checkBindings
	labels  []field[int]
	date    int // the column that completes a time of day, or -1
	used    []bool
}

func columnIndex(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(candidate string) bool { return fold(candidate) == fold(name) })
}

func (p *plan) has(fields ...string) bool {
	return slices.ContainsFunc(p.row, func(b binding) bool { return slices.Contains(fields, b.field) })
}

func (p *plan) binding(field string, column int) binding {
	p.used[column] = true
	b, name := binding{field, column, 1}, strings.TrimSuffix(fold(p.columns[column].name), ")")
	switch {
	case field == "latency" && strings.HasSuffix(name, "ms"):
		b.perUnit = 1e3
	case field == "cost" && strings.HasSuffix(name, "microusd"):
		b.perUnit = 1e6
	}
	return b
}

func (p *plan) bindCheck(name, field string, column int) {
	i := slices.IndexFunc(p.checks, func(c checkBindings) bool { return c.name == name })
	if i < 0 {
		i = len(p.checks)
		p.checks = append(p.checks, checkBindings{name: name})
	}
	p.checks[i].bindings = append(p.checks[i].bindings, p.binding(field, column))
}

// bindMapped follows --map. A field mapped to nothing is not read.
func (p *plan) bindMapped(names []string, mapping map[string]string) error {
	for _, target := range slices.Sorted(maps.Keys(mapping)) {
		kind, name, _ := strings.Cut(target, ".")
		if !slices.Contains(result.Fields(), kind) {
			return fmt.Errorf("--map names the field %s, which is unknown; did you mean %q?", usertext.Quote(kind), usertext.Nearest(kind, result.Fields()))
		}
		if mapping[target] == "" {
			continue
		}
		switch i := columnIndex(names, mapping[target]); {
		case i < 0:
			return fmt.Errorf("--map names the column %s, but the columns are %s", usertext.Quote(mapping[target]), quoteNames(names))
		case kind == "labels" && name == "":
			return errors.New("--map needs the label's name, as in labels.language=COLUMN")
		case kind == "labels":
			p.used[i] = true
			p.labels = append(p.labels, field[int]{name, i})
		case name != "":
			p.bindCheck(name, kind, i)
		default:
			p.row = append(p.row, p.binding(kind, i))
		}
	}
	return nil
}

// bindByHeader gives each field that is not mapped the column of its name.
func (p *plan) bindByHeader(mapping map[string]string) error {
	named := map[string][]int{}
	for i, c := range p.columns {
		named[fold(c.name)] = append(named[fold(c.name)], i)
	}
	for _, field := range slices.Sorted(maps.Keys(headers)) {
		column, mapped := mapping[field]
		for name := range strings.FieldsSeq(headers[field]) {
			at := named[name]
			if len(at) == 0 || p.used[at[0]] || p.has(field) || mapped && column != "" {
				continue
			}
			if len(at) > 1 {
				return fmt.Errorf("two columns are named %s; rename or remove one", usertext.Quote(p.columns[at[0]].name))
			}
			p.used[at[0]] = true
			if !mapped {
				p.row = append(p.row, p.binding(field, at[0]))
			}
		}
	}
	if date := named["date"]; len(date) > 0 && !p.used[date[0]] && p.has("time") {
		p.date, p.used[date[0]] = date[0], true
	}
	// Other tools restart their ids in each run. Used as result ids, those would make every
	// later run a duplicate.
	if _, mapped := mapping["id"]; !mapped && named["subject"] == nil {
		if i := slices.IndexFunc(p.row, func(b binding) bool { return b.field == "id" }); i >= 0 {
			p.row[i].field = "row"
		}
	}
	return nil
}

// bindChecks finds the checks of a table that has several in each row. It goes by the
// headers, or else, if byCells is set, takes the columns that hold scores.
func (p *plan) bindChecks(byCells, evenEmpty bool) {
	if p.has("check") {
		return
	}
	var details []func()
	for i, c := range p.columns {
		m := checkColumn.FindStringSubmatch(c.name)
		if p.used[i] || m == nil {
			continue
		}
		name, field := snakeCase(m[1]+m[4]), checkField(m[2]+m[3])
		if field != "reason" && field != "error" {
			p.bindCheck(name, field, i)
			continue
		}
		details = append(details, func() {
			if slices.ContainsFunc(p.checks, func(c checkBindings) bool { return c.name == name }) {
				p.bindCheck(name, field, i)
			}
		})
	}
	byCells = evenEmpty || byCells && len(p.checks) == 0 && !p.has("score", "pass", "grade")
	for i, c := range p.columns {
		if byCells && !p.used[i] && !contentColumn.MatchString(fold(c.name)) && (c.values > c.words || evenEmpty && c.words == 0) {
			p.bindCheck(snakeCase(c.name), "score", i)
		}
	}
	for _, bind := range details {
		bind()
	}
}

// snakeCase keeps a series the same when somebody retypes its header as "Answer Relevancy".
func snakeCase(header string) string {
	return strings.Join(strings.Fields(strings.ToLower(header)), "_")
}

func checkField(suffix string) string {
	suffix = strings.ToLower(suffix)
	switch suffix {
	case "", "score":
		return "score"
	case "value", "grade":
		return suffix
	case "pass", "passed":
		return "pass"
	case "error", "error_message":
		return "error"
	}
	return "reason"
}

// maxLabelCell is the longest cell of a column that becomes a label. Longer ones are free text.
const maxLabelCell = 64

// bindLabels turns columns of short words into labels. It returns the names of unread
// columns that may hold scores.
func (p *plan) bindLabels() (unread []string) {
	for i, c := range p.columns {
		name, explicit := strings.CutPrefix(c.name, "labels.")
		switch {
		case p.used[i]:
		case explicit:
			p.labels = append(p.labels, field[int]{name, i})
		case contentColumn.MatchString(fold(name)):
		case c.values > c.words:
			unread = append(unread, c.name)
		case c.longest <= maxLabelCell && !c.lists && len(p.labels) < maxToolLabels:
			p.labels = append(p.labels, field[int]{snakeCase(name), i})
		}
	}
	return unread
}
