package formats

import (
	"cmp"
	"regexp"

	"github.com/qualm/qualm/exporter/result"
)

// phoenixAnnotation is an annotation on a span, a trace or a session.
type phoenixAnnotation struct {
	ID, Name, AnnotatorKind    text
	SpanID, TraceID, SessionID text
	CreatedAt                  timestamp
	Result                     struct {
		Score              number
		Label, Explanation text
	}
}

func isPhoenix(s shape) bool { return s.has("name", "annotatorkind", "result") }

func readPhoenix(in *input, l *layout) error {
	return eachRecord(in, l.path, func(a *phoenixAnnotation) error {
		return in.add(&result.Result{
			Check: checkName(string(a.Name)), Case: string(cmp.Or(a.SpanID, a.TraceID, a.SessionID)), ID: string(a.ID), Time: a.CreatedAt.get(),
			Score: a.Result.Score.get(), Grade: string(a.Result.Label), Reason: string(a.Result.Explanation), Human: a.AnnotatorKind == "HUMAN",
		})
	})
}

// phoenixRun is one repetition of one example, in a downloaded experiment.
type phoenixRun struct {
	ExampleID, Error                                  text
	EndTime                                           timestamp
	LatencyMs, PromptTokenCount, CompletionTokenCount number
	Annotations                                       []struct {
		Name, AnnotatorKind, Label, Explanation, Error text
		Score                                          number
	}
}

func isPhoenixExperiment(s shape) bool { return s.has("exampleid", "repetitionnumber", "annotations") }

func readPhoenixExperiment(in *input, l *layout) error {
	return eachRecord(in, l.path, func(run *phoenixRun) error {
		overall := result.Result{
			Case: string(run.ExampleID), Error: string(run.Error), Time: run.EndTime.get(),
			Latency: run.LatencyMs.seconds(), Tokens: sum(run.PromptTokenCount, run.CompletionTokenCount).get(),
		}
		if err := in.addToRun(&overall); err != nil {
			return err
		}
		for _, a := range run.Annotations {
			r := checkOf(&overall, string(a.Name))
			r.Score, r.Grade, r.Reason, r.Error, r.Human = a.Score.get(), string(a.Label), string(a.Explanation), string(a.Error), a.AnnotatorKind == "HUMAN"
			if err := in.addToRun(&r); err != nil {
				return err
			}
		}
		return nil
	})
}

func isPhoenixTable(s shape) bool { return s.has("exampleid", "repetitionnumber", "referenceoutput") }

var (
	phoenixAnnotationColumn = regexp.MustCompile(`^annotation_(.+)_(score|label|explanation|error)$`)
	phoenixUnreadColumn     = regexp.MustCompile(`^(annotation_.+|repetition_number|metadata|trace_id|(start|end)_time|.+_token_count)$`)
)

func phoenixColumn(header string) string {
	switch m := phoenixAnnotationColumn.FindStringSubmatch(header); {
	case m != nil && m[2] == "label":
		return m[1] + "/grade"
	case m != nil:
		return m[1] + "/" + m[2]
	case phoenixUnreadColumn.MatchString(header):
		return ""
	}
	return header
}
