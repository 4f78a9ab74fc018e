package formats

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/qualm/qualm/exporter/result"
)

type langSmithFeedback struct {
	ID, Key, Comment, RunID, SessionID text
	Score, Value                       value
	CreatedAt                          timestamp
	Extra                              struct{ Error value }
	FeedbackSource                     struct{ Type text }
}

// langSmithRun is one call, which is what qualm calls a case.
type langSmithRun struct {
	ID, Name, Status, Error, SessionID text
	StartTime, EndTime                 timestamp
	TotalTokens, TotalCost             number
	FeedbackStats                      langSmithStats
}

// langSmithStats sum up the feedback, by its key.
type langSmithStats = fields[struct {
	N, Avg, Errors number
	Values         fields[number]
}]

type langSmithWebhook struct {
	RuleID        text
	EndTime       timestamp
	Runs          []langSmithRun
	FeedbackStats langSmithStats
}

func isLangSmithFeedback(s shape) bool {
	return s.has("key") && s.hasAny("score", "value") && s.hasAny("runid", "feedbacksource", "sessionid")
}

func isLangSmithWebhook(s shape) bool { return s.has("ruleid", "runs") }

func isLangSmithRun(s shape) bool { return s.has("id", "runtype", "starttime") }

// isLangSmithTable detects an experiment's results as to_pandas writes them.
func isLangSmithTable(s shape) bool { return s.has("exampleid", "executiontime", "id") }

func langSmithColumn(header string) string {
	switch kind, key, _ := strings.Cut(header, "."); kind {
	case "feedback":
		return key + "/value"
	case "inputs", "outputs", "reference":
		return ""
	}
	return header
}

func readLangSmithFeedback(in *input, l *layout) error {
	return eachRecord(in, l.path, func(f *langSmithFeedback) error {
		r := result.Result{
			Check: checkName(string(f.Key)), Case: string(f.RunID), ID: string(f.ID), Time: f.CreatedAt.get(),
			Reason: string(f.Comment), Human: f.FeedbackSource.Type == "app",
		}
		// A session may be an experiment or an endless project, so it is neither a run nor a suite.
		r.Labels.Set("session", string(f.SessionID))
		f.Value.applyTo(&r)
		if f.Score.kind != 0 {
			f.Score.applyTo(&r)
		}
		if f.Extra.Error.kind == 't' {
			r.Error, r.Reason = cmp.Or(r.Reason, "the evaluator failed"), ""
		}
		return in.add(&r)
	})
}

func readLangSmithRuns(in *input, l *layout) error {
	return eachRecord(in, l.path, func(run *langSmithRun) error { return run.add(in) })
}

func readLangSmithWebhook(in *input, l *layout) error {
	return eachRecord(in, l.path, func(hook *langSmithWebhook) error {
		for _, run := range hook.Runs {
			if len(run.FeedbackStats) > 0 {
				hook.FeedbackStats = nil // they would count twice
			}
			if err := run.add(in); err != nil {
				return err
			}
		}
		all := result.Result{ID: fmt.Sprint(hook.RuleID, "@", int64(hook.EndTime)), Time: hook.EndTime.get()}
		if len(hook.Runs) == 1 {
			all = hook.Runs[0].result()
		} else if len(hook.Runs) > 1 {
			all.Subject, all.ID = hook.Runs[0].result().Subject, all.ID+"/"+string(hook.Runs[0].ID)
		}
		return addLangSmithStats(in, &all, hook.FeedbackStats)
	})
}

func (run *langSmithRun) result() result.Result {
	r := result.Result{
		Subject: withoutUUID(string(run.Name)), Case: string(run.ID), ID: string(run.ID), Error: string(run.Error),
		Time: cmp.Or(run.EndTime, run.StartTime).get(), Cost: run.TotalCost.get(), Tokens: run.TotalTokens.get(),
	}
	r.Labels.Set("session", string(run.SessionID))
	if run.StartTime != 0 && run.EndTime != 0 {
		r.Latency = result.Some(run.EndTime.get().Sub(run.StartTime.get()).Seconds())
	}
	if run.Status == "error" {
		r.Error = cmp.Or(r.Error, "the run failed")
	}
	return r
}

func (run *langSmithRun) add(in *input) error {
	r := run.result()
	if run.Status != "pending" { // storing it early would make the finished one a duplicate
		if err := in.add(&r); err != nil {
			return err
		}
	}
	return addLangSmithStats(in, &r, run.FeedbackStats)
}

// addLangSmithStats gives each key its mean, or else a result for each word, and its errors.
func addLangSmithStats(in *input, overall *result.Result, stats langSmithStats) error {
	for _, key := range stats {
		add := func(n number, id string, describe func(*result.Result)) error {
			r := checkOf(overall, key.name)
			r.N = n.count()
			if overall.ID != "" {
				r.ID = overall.ID + id
			}
			describe(&r)
			return in.add(&r)
		}
		var err error
		if key.value.Avg.Valid {
			err = add(key.value.N, "", func(r *result.Result) { r.Score = key.value.Avg.get() })
		} else {
			for _, word := range key.value.Values {
				if err = add(word.value, "="+word.name, func(r *result.Result) { r.Grade = word.name }); err != nil {
					break
				}
			}
		}
		if err == nil && key.value.Errors.Value > 0 {
			err = add(key.value.Errors, "/errors", func(r *result.Result) { r.Error = "the evaluator failed" })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
