// Package monitor keeps the schedules and the runs of monitors. It reads no clock
// and starts no command: monitor/runner does that, and reports back through the journal.
package monitor

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// Spec says when a suite runs. The suite's command is never part of the state.
// It is stored under its JSON keys.
type Spec struct {
	Name     string `json:"name" yaml:"name"`
	Suite    string `json:"suite" yaml:"suite"`
	Schedule string `json:"schedule" yaml:"schedule"`
	// Start and End are the first and last day, or moments. Either may be empty.
	Start  string `json:"start,omitzero" yaml:"start"`
	End    string `json:"end,omitzero" yaml:"end"`
	Paused bool   `json:"paused" yaml:"paused"`
	// Severity and Owner label the incident of a failed run.
	Severity string `json:"severity,omitzero" yaml:"severity"`
	Owner    string `json:"owner,omitzero" yaml:"owner"`
}

var validName = regexp.MustCompile(`^[\pL\pN][\pL\pN_. -]{0,47}$`)

// Validate checks a monitor, given the suites that it may choose from.
func (s *Spec) Validate(suites []string) *result.FieldError {
	_, badSchedule := parseSchedule(s.Schedule)
	start, badStart := parseBound(s.Start, time.UTC, 0)
	end, badEnd := parseBound(s.End, time.UTC, 1)
	wrong := func(field, problem string) *result.FieldError {
		return &result.FieldError{Field: field, Problem: problem}
	}
	switch {
	case !validName.MatchString(s.Name):
		return wrong("name", "use up to 48 letters, digits, spaces, _, . and -, beginning with a letter or digit")
	case len(suites) == 0:
		return wrong("suite", "the project has none; define one under `suites` in the configuration file")
	case !slices.Contains(suites, s.Suite):
		return wrong("suite", usertext.Quote(s.Suite)+" is not among the project's `suites`; did you mean "+usertext.Quote(usertext.Nearest(s.Suite, suites))+"?")
	case badSchedule != nil:
		return wrong("schedule", badSchedule.Error())
	case badStart != nil:
		return wrong("start", badStart.Error())
	case badEnd != nil:
		return wrong("end", badEnd.Error())
	case end != 0 && end <= start:
		return wrong("end", "lies before `start`; swap them")
	case s.Severity != "" && !slices.Contains(rules.Severities, s.Severity):
		return wrong("severity", "write one of "+strings.Join(rules.Severities, ", "))
	case len(s.Owner) > result.MaxName:
		return wrong("owner", "is over the limit of 256 bytes; shorten it")
	}
	return nil
}
