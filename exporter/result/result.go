// Package result defines the one record that qualm takes in: a judge's score,
// a check's outcome, a plain call or a human review.
package result

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"
)

// Overall is the check that stands for the call or case as a whole.
const Overall = "overall"

// Result is one record. Empty text and an unset Number mean "absent".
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

	// N says that the record is the mean of so many results.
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

// TimeOn returns the time that r has once it has arrived: its own, unless it has none or that lies ahead.
func (r *Result) TimeOn(arrival Time) Time { return min(cmp.Or(r.Time, arrival), arrival) }

// empty unsets every field, and keeps the labels' memory.
func (r *Result) empty() {
	labels := r.Labels[:0]
	*r = Result{}
	r.Labels = labels
}

// Clone returns a copy that shares no memory with r.
func (r *Result) Clone() Result {
	c := *r
	for i := range textFields {
		*c.text(i) = strings.Clone(*c.text(i))
	}
	c.Labels = slices.Clone(r.Labels)
	for i, l := range c.Labels {
		c.Labels[i] = Label{strings.Clone(l.Name), strings.Clone(l.Value)}
	}
	return c
}

// The order of texts and numbers is part of the stored format; see Batch.
const (
	nameFields   = 10 // the leading texts, which MaxName limits
	textFields   = 13
	numberFields = 6
)

var (
	textNames = [textFields]string{
		"subject", "check", "suite", "env", "run", "case", "id", "version", "judge", "grade", "error", "reason", "url",
	}
	numberNames = [numberFields]string{"score", "latency", "cost", "tokens", "reported_cost", "n"}
)

// Every result is gone through several times, and a list of pointers made anew each time costs as much as the rest.
var (
	blank       Result
	textOffsets = [textFields]uintptr{
		unsafe.Offsetof(blank.Subject), unsafe.Offsetof(blank.Check), unsafe.Offsetof(blank.Suite), unsafe.Offsetof(blank.Env),
		unsafe.Offsetof(blank.Run), unsafe.Offsetof(blank.Case), unsafe.Offsetof(blank.ID), unsafe.Offsetof(blank.Version),
		unsafe.Offsetof(blank.Judge), unsafe.Offsetof(blank.Grade), unsafe.Offsetof(blank.Error), unsafe.Offsetof(blank.Reason),
		unsafe.Offsetof(blank.URL),
	}
	numberOffsets = [numberFields]uintptr{
		unsafe.Offsetof(blank.Score), unsafe.Offsetof(blank.Latency), unsafe.Offsetof(blank.Cost),
		unsafe.Offsetof(blank.Tokens), unsafe.Offsetof(blank.ReportedCost), unsafe.Offsetof(blank.N),
	}
)

func (r *Result) text(i int) *string { return (*string)(unsafe.Add(unsafe.Pointer(r), textOffsets[i])) }
func (r *Result) number(i int) *Number {
	return (*Number)(unsafe.Add(unsafe.Pointer(r), numberOffsets[i]))
}

// Fields lists every field of the record, as JSON spells it.
func Fields() []string {
	return slices.Concat(textNames[:], numberNames[:], []string{"labels", "pass", "skip", "human", "simulated", "time"})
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
