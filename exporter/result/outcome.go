package result

import (
	"fmt"
	"strings"

	"github.com/qualm/qualm/internal/usertext"
)

// Outcome is how a result ended.
type Outcome uint8

// The outcomes.
const (
	None   Outcome = iota // neither a verdict nor a score
	Scored                // a score alone
	Pass
	Fail
	Error
	Skip
	Outcomes // how many there are
)

var outcomeNames = [Outcomes]string{"none", "scored", "pass", "fail", "error", "skip"}

func (o Outcome) String() string { return outcomeNames[o] }

// Direction says which way a check's score is better.
type Direction string

// The directions. The empty one is "not declared".
const (
	Higher Direction = "higher"
	Lower  Direction = "lower"
)

// Check is what the configuration declares about one check.
type Check struct {
	Scale     []float64          `yaml:"scale,flow,omitempty" json:"scale,omitempty"` // lowest and highest score
	Threshold *float64           `yaml:"threshold,omitempty" json:"threshold,omitempty"`
	Better    Direction          `yaml:"better,omitempty" json:"better,omitempty"`
	Grades    map[string]float64 `yaml:"grades,omitempty" json:"grades,omitempty"` // a grade's score
}

// Validate refuses a declaration that contradicts itself.
func (c *Check) Validate() *FieldError {
	if c.Better != "" && c.Better != Higher && c.Better != Lower {
		return fieldErrorf("better", "%s is not a direction; write higher or lower", usertext.Quote(string(c.Better)))
	}
	if c.Scale != nil && (len(c.Scale) != 2 || !(c.Scale[0] < c.Scale[1])) {
		return fieldErrorf("scale", "needs the lowest score and then the highest, such as [1, 5]")
	}
	if c.Threshold != nil && !c.inScale(*c.Threshold) {
		return fieldErrorf("threshold", "%g is outside the scale; move it or widen the scale", *c.Threshold)
	}
	spellings := map[string]bool{}
	for grade, score := range c.Grades {
		if !c.inScale(score) {
			return fieldErrorf("grades", "the score of %s, %g, is outside the scale; move it or widen the scale", usertext.Quote(grade), score)
		}
		if spellings[strings.ToLower(grade)] {
			return fieldErrorf("grades", "%s is listed twice; letter case does not count, so keep one", usertext.Quote(grade))
		}
		spellings[strings.ToLower(grade)] = true
	}
	return nil
}

// Epsilon is the distance within which two numbers are equal.
const Epsilon = 1e-9

func (c *Check) inScale(score float64) bool {
	if c.Scale == nil {
		return score >= -MaxNumber && score <= MaxNumber
	}
	return score >= c.Scale[0]-Epsilon && score <= c.Scale[1]+Epsilon
}

// Resolve returns r's outcome, and updates r to match. It fills in the verdict
// from the grade or score, and clears the score and verdict of an error or a skip.
func (c *Check) Resolve(r *Result) Outcome {
	if r.Score.Valid && r.Error == "" && !r.Skip && !c.inScale(r.Score.Value) {
		r.Error = fmt.Sprintf("the score %g is outside the check's scale %v", r.Score.Value, c.Scale)
	}
	if r.Skip || r.Error != "" {
		r.Score, r.Pass = Number{}, NoVerdict
		if r.Skip {
			return Skip
		}
		return Error
	}
	if r.Grade != "" {
		c.resolveGrade(r)
	}
	if r.Pass == NoVerdict {
		r.Pass = c.verdict(r.Score)
	}
	switch {
	case r.Pass == Passed:
		return Pass
	case r.Pass == Failed:
		return Fail
	case r.Score.Valid:
		return Scored
	}
	return None
}

// scoreOf returns the declared score of a grade.
func (c *Check) scoreOf(grade string) (score Number) {
	for declared, value := range c.Grades {
		if strings.EqualFold(declared, grade) {
			score = Some(value)
		}
	}
	return score
}

func (c *Check) resolveGrade(r *Result) {
	if c.IsAnswer(r) && c.YesFails(r.Check) {
		r.Pass = VerdictOf(GradeVerdict(r.Grade) == Failed)
	}
	score := c.scoreOf(r.Grade)
	if !r.Score.Valid {
		r.Score = score
	}
	if r.Pass == NoVerdict {
		r.Pass = c.verdict(score)
	}
	if r.Pass == NoVerdict {
		r.Pass = GradeVerdict(r.Grade)
	}
}

func (c *Check) verdict(score Number) Verdict {
	switch {
	case !score.Valid || c.Threshold == nil:
		return NoVerdict
	case c.Better == Lower:
		return VerdictOf(score.Value <= *c.Threshold+Epsilon)
	}
	return VerdictOf(score.Value >= *c.Threshold-Epsilon)
}

// GradeVerdict returns the verdict that a common word gives, in any letter case, where yes is good.
func GradeVerdict(grade string) Verdict {
	switch strings.ToLower(strings.TrimSpace(grade)) {
	case "pass", "correct", "true", "yes":
		return Passed
	case "fail", "incorrect", "false", "no":
		return Failed
	}
	return NoVerdict
}
