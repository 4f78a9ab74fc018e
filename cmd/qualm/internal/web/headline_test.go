package web

import (
	"testing"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules"
)

func TestHeadlinesComeFromTheFindingAndNotItsSummary(t *testing.T) {
	breach := func(measure string) rules.Finding {
		return rules.Finding{Outcome: rules.Breach, Measure: measure, Unit: rules.Percent, Value: result.Some(0.5), Limit: result.Some(0.8)}
	}
	for want, in := range map[string]incident.View{
		"Pass rate is 50%, below the limit of 80%":           {Finding: breach("pass_rate")},
		"Pass rate was 50%, below the limit of 80%":          {Finding: breach("pass_rate"), State: incident.Resolved},
		"Pass rate(tool_use) is 50%, below the limit of 80%": {Finding: breach("pass_rate(tool_use)")},
		"More cases broke than chance explains":              {Finding: breach("p_worse")},
		"the summary":                                        {},
	} {
		in.Summary = "the summary"
		if got := headline(in); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
