package formats

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

type deepEvalRun struct {
	Identifier, DatasetAlias text
	Hyperparameters          fields[value]
}

// deepEvalPart is a test case, or one of its turns, its trace or a span.
type deepEvalPart struct {
	Name                      text
	Success                   verdict
	MetricsData               []deepEvalMetric
	MetricsMetadata           []deepEvalMetric // the older name
	TokenCost, CompletionTime number
	AdditionalMetadata        fields[value]

	Trace                                                      *deepEvalPart
	BaseSpans, AgentSpans, LLMSpans, RetrieverSpans, ToolSpans []deepEvalPart
	TestCases                                                  []deepEvalPart // an older conversation's turns
}

type deepEvalMetric struct {
	Name, Metric, Reason, Error, EvaluationModel text
	Score                                        number
	Success, Flaky                               verdict
}

func isDeepEval(s shape) bool {
	return s.has("testrundata") || s.has("conversationaltestcases") ||
		s.has("testcases") && (s.has("metricsscores") || s.at("testcases").hasAny("metricsdata", "metricsmetadata"))
}

func readDeepEval(in *input, l *layout) error {
	path := []string{"testcases|conversationaltestcases"}
	if l.shape.has("testrundata") {
		path, l.outline = slices.Insert(path, 0, "testrundata"), l.shape["testrundata"]
	}
	file, err := header[deepEvalRun](in, l)
	if err != nil {
		return err
	}
	settings := file.Hyperparameters
	run := result.Result{
		Subject: settings.get("subject", "agent", "model").text, Suite: string(file.DatasetAlias),
		Version: settings.get("version").text, Time: timeInName(in.name),
	}
	if run.Subject == "" {
		run.Subject = string(file.Identifier)
	} else {
		run.Version = cmp.Or(run.Version, string(file.Identifier))
	}
	return eachRecord(in, path, func(c *deepEvalPart) error { return c.addCase(in, run) })
}

func (p *deepEvalPart) metrics() []deepEvalMetric {
	if len(p.MetricsData) > 0 {
		return p.MetricsData
	}
	return p.MetricsMetadata
}

func (p *deepEvalPart) addCase(in *input, r result.Result) error {
	r.Case, r.Pass, r.Cost, r.Latency = string(p.Name), p.Success.get(), p.TokenCost.get(), p.CompletionTime.get()
	addLabels(&r, p.AdditionalMetadata)
	var broken, failed bool
	p.walk("", func(_ text, m *deepEvalMetric) {
		if m.Error != "" {
			broken = true
		} else if m.Success.get() == result.Failed && !m.Flaky.isTrue() && !failed {
			failed, r.Reason = true, string(m.Reason)
		}
	})
	if broken && !failed && r.Pass == result.Failed { // DeepEval counts a broken judge as a failure
		r.Pass = result.NoVerdict
	}
	err := in.addToRun(&r)
	p.walk("", func(span text, m *deepEvalMetric) {
		if err != nil {
			return
		}
		// Prefix a span's metrics with its name, so that they do not mix with the case's metric of the same name.
		name := cmp.Or(m.Name, m.Metric)
		if span != "" {
			name = span + "/" + name
		}
		check := checkOf(&r, string(name))
		check.Score, check.Pass, check.Judge = m.Score.get(), m.Success.get(), string(m.EvaluationModel)
		check.Reason, check.Error = string(m.Reason), string(m.Error)
		err = in.addToRun(&check)
	})
	return err
}

// walk visits every metric once, with the name of the span that it is in, if any.
func (p *deepEvalPart) walk(span text, visit func(span text, m *deepEvalMetric)) {
	own := p.metrics()
	for i := range own {
		visit(span, &own[i])
	}
	if trace := p.Trace; trace != nil {
		repeated := map[deepEvalMetric]bool{}
		for _, m := range own {
			repeated[m] = true
		}
		trace.MetricsData = slices.DeleteFunc(trace.MetricsData, func(m deepEvalMetric) bool { return repeated[m] })
		trace.walk(span, visit)
	}
	for i := range p.TestCases {
		p.TestCases[i].walk(span, visit)
	}
	for _, spans := range [...][]deepEvalPart{p.BaseSpans, p.AgentSpans, p.LLMSpans, p.RetrieverSpans, p.ToolSpans} {
		for i := range spans {
			spans[i].walk(cmp.Or(spans[i].Name, "span"), visit)
		}
	}
}
