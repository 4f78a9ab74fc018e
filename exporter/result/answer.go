package result

import (
	"strconv"
	"strings"
)

// An answer is a grade of yes, no, true or false. Unlike a verdict, it does not say whether that is good.

// YesWord returns "yes" for the grades yes and no, "true" for true and false, and otherwise "".
func YesWord(grade string) string {
	switch strings.ToLower(strings.TrimSpace(grade)) {
	case "yes", "no":
		return "yes"
	case "true", "false":
		return "true"
	}
	return ""
}

// SetBoolean records a tool's boolean as an answer with a score of 1 or 0. Beside a grade of another kind it is a verdict.
func (r *Result) SetBoolean(value bool) {
	r.Score = Some(0)
	if value {
		r.Score.Value = 1
	}
	if r.Grade == "" || YesWord(r.Grade) != "" {
		r.Grade = strconv.FormatBool(value)
	} else {
		r.Pass = VerdictOf(value)
	}
}

// isBoolean reports whether r is as SetBoolean leaves it.
func (r *Result) isBoolean() bool {
	return r.Pass == NoVerdict && (r.Grade == "true" && r.Score == Some(1) || r.Grade == "false" && r.Score == Some(0))
}

// RestoreBoolean turns a verdict with a score of 1 or 0 into an answer. The first release stored a tool's booleans so.
func (r *Result) RestoreBoolean() {
	if r.Grade == "" && (r.Pass == Passed && r.Score == Some(1) || r.Pass == Failed && r.Score == Some(0)) {
		r.SetBoolean(r.Pass == Passed)
		r.Pass = NoVerdict
	}
}

// IsAnswer reports whether Resolve will take r's verdict from an answer.
func (c *Check) IsAnswer(r *Result) bool {
	if r.Grade == "" || r.Pass != NoVerdict || r.Skip || r.Error != "" {
		return false
	}
	return YesWord(r.Grade) != "" && c.verdict(c.scoreOf(r.Grade)) == NoVerdict
}

// Declared returns the direction that the declaration gives the check of that name, or "".
func (c *Check) Declared(name string) Direction {
	if c.Better == "" && (name == Overall || c.Threshold != nil) {
		return Higher
	}
	return c.Better
}

// YesFails reports whether yes and true are the failures of the check of that name.
func (c *Check) YesFails(name string) bool {
	declared := c.Declared(name)
	if declared == "" {
		return DirectionOfName(name) == Lower
	}
	// The direction is that of the scores, and `grades` may give yes the lower one.
	yesScoresLess := c.scoreOf("yes").Value < c.scoreOf("no").Value || c.scoreOf("true").Value < c.scoreOf("false").Value
	return (declared == Lower) != yesScoresLess
}
