package rules

import (
	"strconv"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Below these a rise is noise, whatever share it is of a tiny baseline.
const (
	CostFloor    = 0.0005 // USD
	LatencyFloor = 0.05   // seconds
)

// NoDirection is the Note of a finding about a check that may be better either way.
const NoDirection = "no direction is known for this check, so a move either way counts; declare `better: higher` or `lower` under `checks`"

// DirectionOf returns which way a measure of some series is better, or "" if that is not known.
func DirectionOf(m series.Measure, members []*series.Series, checks series.Checks) result.Direction {
	switch m {
	case series.Score:
		return checks.Direction(members)
	case series.PassRate:
		if checks.Undecided(members) != nil {
			return ""
		}
		return result.Higher
	}
	return result.Lower
}

// grewNote follows the answer that has grown, in the Note of a finding about a pass rate that is only the share of yes.
const grewNote = " has grown, and pass_rate is only the share of "

// nameAnswer says in a breach of such a pass rate which answer has grown.
func (g *Group) nameAnswer(f *Finding) {
	if f.Note != NoDirection || f.Measure != series.PassRate.String() {
		return
	}
	s := g.Env().Checks.Undecided(g.Members)
	if s == nil {
		return
	}
	grown := s.Yes
	if f.Value.Value < f.Baseline.Value {
		grown = map[string]string{"yes": "no", "true": "false"}[s.Yes]
	}
	f.Note = strconv.Quote(grown) + grewNote + strconv.Quote(s.Yes) + ": " + NoDirection
}

// grownAnswer returns the start of a headline that names the answer that has grown, or "".
func (f *Finding) grownAnswer() string {
	if word, _, named := strings.Cut(f.Note, grewNote); named {
		return "more answers are " + word + ": "
	}
	return ""
}
