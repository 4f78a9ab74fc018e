package formats

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/qualm/qualm/exporter/result"
)

// langfuseScore is a score from the v2 or v3 API, or from either export.
type langfuseScore struct {
	ID, Name, DataType, StringValue, Comment, Source, Environment text
	TraceID, TraceName, SessionID, DatasetRunID                   text
	Value                                                         value
	Timestamp                                                     timestamp
	Subject                                                       struct{ Kind, ID, TraceID text }
	Trace                                                         ifObject[struct{ Name text }]
}

// langfuseTrace is a trace from the API, or downloaded, where it is wrapped in "trace".
type langfuseTrace struct {
	Trace                                   *langfuseTrace
	ID, Name, Environment, Release, Version text
	Timestamp                               timestamp
	Latency, TotalCost                      number
	Scores                                  []ifObject[langfuseScore] // a list of traces has only their ids
	Observations                            []ifObject[struct{ UsageDetails, CostDetails struct{ Total number } }]
}

func isLangfuseScore(s shape) bool {
	return s.has("name", "datatype") && s.hasAny("value", "stringvalue") || s.has("name", "value", "traceid", "source", "timestamp")
}

func isLangfuseTrace(s shape) bool {
	return s.has("id", "timestamp", "scores") && s.hasAny("observations", "projectid", "htmlpath") ||
		s["trace"].Kind() == '{' && s.at("trace").has("id", "timestamp") && s.hasAny("observations", "scores")
}

// ReadLangfuseScore reads one score of Langfuse's v3 API. A score has no subject, so
// unless o gives one, the subject is traceName of the score's trace id. That id is empty
// for a score on a session or an experiment. A correction emits nothing.
func ReadLangfuseScore(score []byte, traceName func(traceID string) string, o Options, emit func(*result.Result) error) error {
	in := requestInput(o, emit)
	var s langfuseScore
	if err := json.Unmarshal(score, &s, lenient); err != nil {
		return locateInValue(err)
	}
	if o.Subject == "" {
		s.TraceName = text(traceName(string(s.traceID())))
	}
	return s.add(in, &result.Result{})
}

func readLangfuseScores(in *input, l *layout) error {
	return eachRecord(in, l.path, func(s *langfuseScore) error { return s.add(in, &result.Result{}) })
}

func readLangfuseCSV(in *input, l *layout) error {
	columns, err := scanColumns(l.table)
	if err != nil {
		return err
	}
	index := map[string]int{}
	for i, c := range columns {
		index[fold(c.name)] = i
	}
	numbers, dates := columns[index["value"]].numbers, dateStyle{order: columns[index["timestamp"]].order}
	return l.table.rows(func(cells []string) error {
		cell := func(name string) text {
			if i, found := index[name]; found && cells[i] != "null" {
				return text(cells[i])
			}
			return ""
		}
		s := langfuseScore{
			ID: cell("id"), Name: cell("name"), DataType: cell("datatype"), StringValue: cell("stringvalue"), Comment: cell("comment"),
			Source: cell("source"), Environment: cell("environment"), TraceID: cell("traceid"), TraceName: cell("tracename"),
			SessionID: cell("sessionid"), DatasetRunID: cell("datasetrunid"), Value: value{kind: '"', text: string(cell("value"))},
		}
		if s.Value.text != "" && strings.Contains(s.Value.text, ",") && looksNumeric(s.Value.text) {
			n, err := numbers.parse(s.Value.text, false)
			s.Value.text = fmt.Sprint(n.Value)
			if err != nil {
				return fmt.Errorf(`column "value": %w`, err)
			}
		}
		if at := cell("timestamp"); at != "" {
			t, err := dates.parse(string(at))
			s.Timestamp = timestamp(t)
			if err != nil {
				return fmt.Errorf(`column "timestamp": %w`, err)
			}
		}
		return s.add(in, &result.Result{})
	})
}

func (s *langfuseScore) traceID() text {
	if s.Subject.Kind == "trace" {
		return s.Subject.ID
	}
	return cmp.Or(s.Subject.TraceID, s.TraceID)
}

func (s *langfuseScore) add(in *input, trace *result.Result) error {
	r := checkOf(trace, string(s.Name))
	r.Subject = cmp.Or(r.Subject, withoutUUID(string(cmp.Or(s.TraceName, s.Trace.value.Name))))
	r.ID, r.Reason, r.Human = string(s.ID), string(s.Comment), s.Source == "ANNOTATION"
	r.Env, r.Time = cmp.Or(string(s.Environment), r.Env), cmp.Or(s.Timestamp.get(), r.Time)
	r.Case, r.Run = cmp.Or(string(s.traceID()), string(s.SessionID), r.Case), string(s.DatasetRunID)
	if s.Subject.Kind == "experiment" {
		r.Run = string(s.Subject.ID)
	} else {
		r.Case = cmp.Or(r.Case, string(s.Subject.ID))
	}
	word := string(s.StringValue)
	if word == "" && s.Value.kind == '"' { // a number beside a category may mean nothing
		word = s.Value.text
	}
	switch flag := cellFlag(cmp.Or(s.Value.text, word)); {
	case s.DataType == "CORRECTION":
		return nil
	case s.DataType == "TEXT":
		r.Reason = cmp.Or(word, r.Reason)
	case s.DataType == "CATEGORICAL":
		r.Grade = word
	case s.DataType == "BOOLEAN" && flag != result.NoVerdict:
		r.SetBoolean(flag == result.Passed)
	default:
		s.Value.applyTo(&r)
	}
	return in.add(&r)
}

var uuid = regexp.MustCompile(`[ :_/-]*[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`)

// withoutUUID removes a call's id from a name, which would otherwise make a series for each call.
func withoutUUID(name string) string {
	if strings.Count(name, "-") < 4 {
		return name
	}
	return strings.TrimSpace(uuid.ReplaceAllString(name, ""))
}

func readLangfuseTraces(in *input, l *layout) error {
	return eachRecord(in, l.path, func(outer *langfuseTrace) error {
		t := cmp.Or(outer.Trace, outer)
		if len(t.Scores) == 0 {
			t.Scores = outer.Scores
		}
		if len(t.Observations) == 0 {
			t.Observations = outer.Observations
		}
		return t.add(in)
	})
}

func (t *langfuseTrace) add(in *input) error {
	var cost, tokens number
	for _, o := range t.Observations {
		cost, tokens = sum(cost, o.value.CostDetails.Total), sum(tokens, o.value.UsageDetails.Total)
	}
	r := result.Result{
		Subject: withoutUUID(string(t.Name)), Env: string(t.Environment), Version: string(cmp.Or(t.Release, t.Version)),
		Case: string(t.ID), ID: string(t.ID), Time: t.Timestamp.get(),
		Latency: t.Latency.get(), Cost: cmp.Or(t.TotalCost, cost).get(), Tokens: tokens.get(),
	}
	if err := in.add(&r); err != nil {
		return err
	}
	for _, score := range slices.DeleteFunc(t.Scores, func(s ifObject[langfuseScore]) bool { return s.value.Name == "" }) {
		if err := score.value.add(in, &r); err != nil {
			return err
		}
	}
	return nil
}
