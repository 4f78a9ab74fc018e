package incident

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/usertext"
	"github.com/qualm/qualm/rules"
)

// Opening is an incident that a person opens. It is stored in the journal, under its JSON keys.
type Opening struct {
	Title    string        `json:"summary"`
	Detail   string        `json:"detail,omitzero"`
	Severity string        `json:"severity,omitzero"`
	Labels   result.Labels `json:"labels,omitempty"`
	Author   string        `json:"author,omitzero"`
}

// Validate checks what needs no state.
func (o *Opening) Validate() error {
	switch {
	case strings.TrimSpace(o.Title) == "" || len(o.Title) > result.MaxName || strings.ContainsFunc(o.Title, unicode.IsControl):
		return fmt.Errorf(`an incident needs a "summary": one line of at most %d bytes`, result.MaxName)
	case !slices.Contains(rules.Severities, o.Severity):
		return fmt.Errorf("the severity %s is unknown; write one of %v", usertext.Quote(o.Severity), rules.Severities)
	case len(o.Labels) > result.MaxLabels:
		return fmt.Errorf("there are more than %d labels; drop some", result.MaxLabels)
	}
	for _, l := range o.Labels {
		reserved := slices.Contains(rules.AlertLabels, l.Name) && l.Name != "owner"
		if reserved || !rules.ValidLabelName(l.Name) || len(l.Name) > result.MaxName || len(l.Value) > result.MaxName {
			return fmt.Errorf("the label %s cannot go on an alert; use a name of letters, digits and _ that qualm does not set itself, and at most %d bytes", usertext.Quote(l.Name), result.MaxName)
		}
	}
	return (&Action{Author: o.Author, Text: o.Detail}).Validate()
}

// ManualRule stands for the rule in an incident that a person opened.
const ManualRule = "Manual"

// OpenByHand opens an incident that no rule has.
func (s *Store) OpenByHand(o *Opening) ID {
	in := &Incident{Rule: ManualRule, Kind: ByHand, Severity: o.Severity, Title: o.Title, Detail: o.Detail}
	for _, l := range o.Labels {
		if slices.Contains(series.OwnLabels, l.Name) {
			in.Group = append(in.Group, l)
		} else {
			in.Labels = append(in.Labels, l)
		}
	}
	s.Open(in, o.Author)
	return in.ID
}

// EndOpenedByHand resolves the incidents that people opened. It is for a removed project, where nobody else could.
func (s *Store) EndOpenedByHand() {
	for _, in := range s.All() {
		if in.Kind == ByHand && in.State != Resolved {
			s.Resolve(in, RuleDisabled, Automated, "the project was removed")
		}
	}
}
