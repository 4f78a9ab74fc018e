package engine

import (
	"slices"

	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

const (
	maxDriftDays = 2000
	// recentDriftDays covers today and yesterday, for each measure and direction.
	recentDriftDays = 16
)

// DriftDay is all that anyone may know of a public subject's drift.
type DriftDay struct {
	Measure   string     `json:"measure"`
	Day       series.Day `json:"day"`
	Direction string     `json:"direction"` // up or down
}

// publicDrift has the drift days of each public subject, since it became public.
type publicDrift map[string][]DriftDay

// setSubjects starts an empty list for each subject that becomes public, and forgets those that no longer are.
func (p *publicDrift) setSubjects(subjects []string) {
	kept := publicDrift{}
	for _, subject := range subjects {
		kept[subject] = (*p)[subject]
	}
	*p = kept
}

func (p publicDrift) add(subject string, day series.Day, f *rules.Finding) {
	days, public := p[subject]
	drift := DriftDay{f.Measure, day, "down"}
	if f.Op.High() {
		drift.Direction = "up"
	}
	if public && !slices.Contains(days[max(0, len(days)-recentDriftDays):], drift) {
		p[subject] = rules.AppendLatest(days, drift, maxDriftDays)
	}
}

// PublicDrift returns the days on which a drift rule found a subject to have drifted, if it is public.
func (set *RuleSet) PublicDrift(subject string) ([]DriftDay, bool) {
	days, public := set.public[subject]
	return append([]DriftDay{}, days...), public
}
