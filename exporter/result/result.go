// Package result defines the one record that qualm takes in: a judge's score,
// a check's outcome, a plain call or a human review.
package result

import (
	"cmp"
	"slices"
	"strings"
)

// Overall is the check that stands for the call or case as a whole.
const Overall = "overall"

// Result is one record. Empty text and an unset Number mean "absent". Each field has
// a row in the table in fields.go.
//
// Readers hand out results whose text points into their own buffers, so a
// result is valid only during the call that receives it. Clone keeps one.
type Result struct {
	Subject string `json:"subject"`
	Check   string `json:"check,omitzero"`
	Suite   string `json:"suite,omitzero"`
	Env     string `json:"env,omitzero"`
	Labels  Labels `json:"labels,omitempty"`
	Run     string `json:"run,omitzero"`
	Case    string `json:"case,omitzero"`

	Score Number  `json:"score,omitzero"`
	Pass  Verdict `json:"pass,omitzero"`
	Grade string  `json:"grade,omitzero"`
	Error string  `json:"error,omitzero"`
	Skip  bool    `json:"skip,omitzero"`

	Reason string `json:"reason,omitzero"`
	URL    string `json:"url,omitzero"`

	Latency      Number `json:"latency,omitzero"` // seconds
	Cost         Number `json:"cost,omitzero"`    // USD
	Tokens       Number `json:"tokens,omitzero"`
	ReportedCost Number `json:"reported_cost,omitzero"`

	Version   string `json:"version,omitzero"`
	Judge     string `json:"judge,omitzero"`
	Human     bool   `json:"human,omitzero"`
	Simulated bool   `json:"simulated,omitzero"`

	// N is the number of results that the record is the mean of.
	N    Number `json:"n,omitzero"`
	ID   string `json:"id,omitzero"`
	Time Time   `json:"time,omitzero"`
}

// Weight is the number of results that r stands for.
func (r *Result) Weight() float64 {
	if r.N.Valid {
		return r.N.Value
	}
	return 1
}

// TimeOn returns r's time, or the time of arrival if r has none or one in the future.
func (r *Result) TimeOn(arrival Time) Time { return min(cmp.Or(r.Time, arrival), arrival) }

// reset clears every field, and keeps the labels' memory.
func (r *Result) reset() {
	labels := r.Labels[:0]
	*r = Result{}
	r.Labels = labels
}

// Clone returns a copy that shares no memory with r.
func (r *Result) Clone() Result {
	c := *r
	for i := range textFields {
		text := c.text(&textFields[i])
		*text = strings.Clone(*text)
	}
	c.Labels = slices.Clone(r.Labels)
	for i, l := range c.Labels {
		c.Labels[i] = Label{strings.Clone(l.Name), strings.Clone(l.Value)}
	}
	return c
}

// Overrides replace fields of every result in a request or a file.
type Overrides struct {
	Subject, Suite, Env, Run, Version string
	Time                              Time
	Labels                            Labels
}

// Apply sets each field of r that o names.
func (o *Overrides) Apply(r *Result) {
	override(&r.Subject, o.Subject)
	override(&r.Suite, o.Suite)
	override(&r.Env, o.Env)
	override(&r.Run, o.Run)
	override(&r.Version, o.Version)
	override(&r.Time, o.Time)
	for _, l := range o.Labels {
		r.Labels.Set(l.Name, l.Value)
	}
}

func override[T comparable](field *T, value T) {
	var unset T
	if value != unset {
		*field = value
	}
}
