package formats

import (
	"cmp"
	"strconv"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

type mlflowAssessment struct {
	AssessmentID, AssessmentName, Name, TraceID, Rationale text
	CreateTime, CreateTimeMs                               timestamp
	Source                                                 struct{ SourceType, SourceID text }
	Metadata                                               fields[text]
	Error                                                  value // where older versions have it
	Result                                                 value // where `mlflow traces evaluate` has the value
	Feedback                                               struct{ Value, Error value }
	// Valid is false once another assessment Overrides this one.
	Valid     verdict
	Overrides text
}

// mlflowTrace is a trace's info, or what holds it.
type mlflowTrace struct {
	Info, TraceInfo                   *mlflowTrace
	Trace                             ifObject[*mlflowTrace] // a data frame's row repeats itself here as text
	TraceID, State, ExecutionDuration text
	ExecutionDurationMs               number
	RequestTime                       timestamp
	TraceMetadata, Tags               fields[value]
	Assessments                       []mlflowAssessment
}

func isMLflowAssessment(s shape) bool {
	return s.has("assessmentname") || s.has("name", "source") && s.hasAny("feedback", "expectation")
}

func isMLflowTrace(s shape) bool {
	for _, info := range []shape{s, s.at("info"), s.at("traceinfo"), s.at("trace").at("traceinfo")} {
		if info.has("traceid") && info.hasAny("assessments", "tracelocation", "tracemetadata") {
			return true
		}
	}
	return false
}

func isMLflowTable(s shape) bool { return !s.has("subject") && s.hasSuffix("/score", "/value") }

func mlflowColumn(header string) string {
	switch header {
	case "execution_duration":
		return "latency_ms"
	case "request_time", "expected_response/value", "expected_facts/value", "expected_retrieved_context/value": // expectations stand beside the scores
		return ""
	}
	return header
}

func readMLflowAssessments(in *input, l *layout) error {
	return eachRecord(in, l.path, func(a *mlflowAssessment) error { return a.add(in, &result.Result{}) })
}

func (a *mlflowAssessment) run() string {
	return string(a.Metadata.get("mlflow.assessment.sourceRunId"))
}

func (a *mlflowAssessment) add(in *input, trace *result.Result) error {
	given, failure := cmp.Or(a.Feedback.Value, a.Result), cmp.Or(a.Feedback.Error, a.Error)
	// An expectation has neither: it is the right answer, not a result.
	if given.kind == 0 && failure.kind == 0 || a.Valid.get() == result.Failed {
		return nil
	}
	parts, run, message := 0, a.run(), failure.message("error_message", "error_code")
	return given.each(string(cmp.Or(a.AssessmentName, a.Name)), func(name string, v value) error {
		r := checkOf(trace, name)
		r.Run, r.Case, r.Time = run, cmp.Or(string(a.TraceID), r.Case), cmp.Or(a.CreateTime.get(), a.CreateTimeMs.get(), r.Time)
		r.Reason, r.Error = string(a.Rationale), message
		r.Human = a.Source.SourceType == "HUMAN"
		if !r.Human {
			r.Judge = string(a.Source.SourceID)
		}
		r.ID = string(a.AssessmentID)
		if parts > 0 && r.ID != "" {
			r.ID += "/" + strconv.Itoa(parts)
		}
		parts++
		v.applyTo(&r)
		return in.add(&r)
	})
}

func readMLflowTraces(in *input, l *layout) error {
	return eachRecord(in, l.path, func(t *mlflowTrace) error {
		t = cmp.Or(t.Trace.value, t)
		return cmp.Or(t.Info, t.TraceInfo, t).add(in)
	})
}

func (t *mlflowTrace) add(in *input) error {
	r := result.Result{
		Subject: cmp.Or(t.TraceMetadata.get("mlflow.modelId").text, t.Tags.get("mlflow.traceName").text),
		Case:    string(t.TraceID), ID: string(t.TraceID), Time: t.RequestTime.get(), Latency: t.ExecutionDurationMs.seconds(),
		Tokens: decode[struct{ TotalTokens number }](t.TraceMetadata.get("mlflow.trace.tokenUsage")).TotalTokens.get(),
		Cost:   decode[struct{ TotalCost number }](t.TraceMetadata.get("mlflow.trace.cost")).TotalCost.get(),
	}
	if ms, err := parseNumber(string(t.ExecutionDuration)); err == nil && ms.Valid {
		r.Latency = number(ms).seconds()
	} else if duration, err := time.ParseDuration(string(t.ExecutionDuration)); err == nil {
		r.Latency = result.Some(duration.Seconds())
	}
	if t.State == "ERROR" {
		r.Error = "the trace ended in an error"
	}
	corrected := map[text]bool{} // by a person
	for _, a := range t.Assessments {
		r.Run = cmp.Or(r.Run, a.run())
		if a.Overrides != "" && a.Source.SourceType == "HUMAN" {
			corrected[a.Overrides] = true
		}
	}
	var err error
	if t.State != "IN_PROGRESS" { // storing it early would make the finished one a duplicate
		err = in.add(&r)
	}
	for i := 0; err == nil && i < len(t.Assessments); i++ {
		a := &t.Assessments[i]
		if corrected[a.AssessmentID] && a.Source.SourceType != "HUMAN" {
			a.Valid = verdict(result.Passed) // keep the overridden verdict, so that the disagreement with the person is counted
		}
		err = a.add(in, &r)
	}
	return err
}
