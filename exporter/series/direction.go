package series

import (
	"fmt"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// Direction returns which way the series' scores are better, or "" if that is
// not known or they disagree.
func (c Checks) Direction(members []*Series) result.Direction {
	var agreed result.Direction
	for _, s := range members {
		// A series whose direction is still unknown follows the other series of its check.
		direction := c.direction(s)
		if direction == "" && s.Check == members[0].Check || s.Traits.Scores == 0 {
			continue
		}
		if direction == "" || agreed != "" && direction != agreed {
			return ""
		}
		agreed = direction
	}
	return agreed
}

func (c Checks) direction(s *Series) result.Direction {
	check := c.Get(s.Check)
	if declared := check.Declared(s.Check); declared != "" {
		return declared
	}
	if shown := s.directionOfVerdicts(); shown != "" || check.Grades != nil {
		return shown
	}
	return s.Named
}

// directionOfVerdicts says whether passing results score more than failing ones. Answers cannot show that.
func (s *Series) directionOfVerdicts() result.Direction {
	t := &s.Traits
	if t.Passes == 0 || t.Fails == 0 || s.Yes != "" {
		return ""
	}
	switch lead := t.PassSum/t.Passes - t.FailedSum/t.Fails; {
	case lead > result.Epsilon:
		return result.Higher
	case lead < -result.Epsilon:
		return result.Lower
	}
	return ""
}

// Undecided returns the first series that has answers of which nothing says whether yes is good, or nil.
// Its pass rate is only the share of yes.
func (c Checks) Undecided(members []*Series) *Series {
	for _, s := range members {
		if s.Yes != "" && s.Named == "" && c.Get(s.Check).Declared(s.Check) == "" {
			return s
		}
	}
	return nil
}

// Assumption says what is taken to be good in a series, unless that is declared or its verdicts tell.
func (c Checks) Assumption(s *Series) string {
	onlyScores := s.Traits.Scores > 0 && s.Traits.Passes+s.Traits.Fails == 0
	if s.Yes == "" && !onlyScores || c.Get(s.Check).Declared(s.Check) != "" {
		return ""
	}
	name := usertext.Quote(s.Check)
	const otherwise = "; if that is wrong, declare `better: %s` under `checks`"
	const eitherWay = ", so a move either way pages; declare `better: higher` or `lower` under `checks`"
	switch direction := c.direction(s); {
	case s.Yes != "" && s.Named == "":
		return fmt.Sprintf("nothing says whether %[1]s is good for %[2]s, whose pass rate is only the share of %[1]s"+eitherWay, s.Yes, name)
	case s.Yes != "" && s.Named == result.Lower:
		return fmt.Sprintf("by its name, %s is a failure of %s"+otherwise, s.Yes, name, result.Higher)
	case s.Yes != "":
		return fmt.Sprintf("by its name, %s is a pass of %s"+otherwise, s.Yes, name, result.Lower)
	case direction == result.Lower:
		return fmt.Sprintf("by its name, lower scores of %s are better"+otherwise, name, result.Higher)
	case direction == result.Higher:
		return fmt.Sprintf("by its name, higher scores of %s are better"+otherwise, name, result.Lower)
	}
	return fmt.Sprintf("nothing says whether higher scores of %s are better"+eitherWay, name)
}

// SwapVerdicts turns the passes of the series' days into failures and back, when yes has changed its meaning.
func (s *Series) SwapVerdicts() {
	s.YesFails = !s.YesFails
	for i := range s.Days {
		s.Days[i].Tally.Counts.swapVerdicts()
	}
}

func (c *Counts) swapVerdicts() { c.Passed, c.Failed = c.Failed, c.Passed }

// WithSwappedVerdicts returns a copy of a pinned run in which the passes and failures of one check have changed places.
func (r *Run) WithSwappedVerdicts(check string) *Run {
	swapped := r.Copy()
	for _, p := range Parts(swapped.Parts).Of(check) {
		p.Total.Counts.swapVerdicts()
		p.Overflow.Counts.swapVerdicts()
		for i := range p.Rows {
			switch outcome := &p.Rows[i].Facts.Outcome; *outcome {
			case result.Pass:
				*outcome = result.Fail
			case result.Fail:
				*outcome = result.Pass
			}
		}
	}
	return swapped
}

// HasVerdicts reports whether the series has had a pass or a failure.
func (s *Series) HasVerdicts() bool { return s.Sampled&HasVerdict != 0 }
