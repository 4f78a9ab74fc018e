package result

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/qualm/qualm/internal/usertext"
)

// Limits on a record and on a request.
const (
	MaxName    = 256      // bytes in a name or a label value
	MaxLabels  = 32       // labels on one result
	MaxText    = 8 << 10  // bytes kept of a reason or an error
	MaxNumber  = 1e15     // keeps every sum finite
	MaxRequest = 64 << 20 // bytes in a request, after decompression

	// MaxAhead is how far in the future a time may be and still be taken as "now".
	MaxAhead = 24 * time.Hour
	// HistoryAge is the age on arrival beyond which a result is history, and triggers no evaluation.
	HistoryAge = 24 * time.Hour
)

// FieldError says which field of a record is wrong, and how to fix it.
type FieldError struct{ Field, Problem string }

func (e *FieldError) Error() string {
	return fmt.Sprintf("field %s: %s", usertext.Quote(e.Field), e.Problem)
}

func fieldErrorf(field, format string, args ...any) *FieldError {
	return &FieldError{Field: strings.Clone(field), Problem: fmt.Sprintf(format, args...)}
}

// Normalize fills in defaults, cuts long text, and refuses a record that
// breaks a limit. Every result passes through it before it is stored.
func (r *Result) Normalize(now Time) error {
	if r.Subject == "" {
		return fieldErrorf("subject", "is required; name the agent, model or system that was judged")
	}
	if r.Check == "" {
		r.Check = Overall
	}
	if r.Time < 0 {
		return fieldErrorf("time", "is before 1970; leave it out to mean the time of arrival")
	}
	if r.Time > now.Add(MaxAhead) {
		return fieldErrorf("time", "is more than a day ahead of now, %s; check the sender's clock, or leave it out", now)
	}
	if err := r.normalizeTexts(); err != nil {
		return err
	}
	if err := r.checkLabels(); err != nil {
		return err
	}
	return r.normalizeNumbers()
}

func (r *Result) normalizeTexts() error {
	for i := range textFields {
		f := &textFields[i]
		switch text := r.text(f); {
		case *text == "":
		case f.kind.isName():
			if problem := nameProblem(*text); problem != "" {
				return &FieldError{f.name, problem}
			}
		case f.kind == kindURL && len(*text) > MaxText:
			return fieldErrorf(f.name, "is %d bytes long, over the limit of %d; shorten it", len(*text), MaxText)
		default:
			*text = usertext.Cut(*text, MaxText)
			if !utf8.ValidString(*text) {
				*text = usertext.Cut(strings.ToValidUTF8(*text, "\uFFFD"), MaxText)
			}
		}
	}
	return nil
}

func nameProblem(name string) string {
	switch {
	case len(name) > MaxName:
		return fmt.Sprintf("is %d bytes long, over the limit of %d; shorten it", len(name), MaxName)
	case !utf8.ValidString(name):
		return "is not valid UTF-8; save or send the data as UTF-8"
	}
	return ""
}

func (r *Result) checkLabels() error {
	if len(r.Labels) > MaxLabels {
		return fieldErrorf("labels", "has %d labels, over the limit of %d; drop some", len(r.Labels), MaxLabels)
	}
	for _, l := range r.Labels {
		if l.Name == "" {
			return fieldErrorf("labels", "has a label with no name; name it or drop it")
		}
		if problem := nameProblem(l.Name); problem != "" {
			return fieldErrorf("labels", "the name %s %s", usertext.Quote(l.Name), problem)
		}
		if problem := nameProblem(l.Value); problem != "" {
			return fieldErrorf("labels", "the value of %s %s", usertext.Quote(l.Name), problem)
		}
	}
	return nil
}

func (r *Result) normalizeNumbers() error {
	if score := r.Score.Value; math.IsNaN(score) || math.IsInf(score, 0) {
		r.Score = Number{}
		if r.Error == "" {
			r.Error = fmt.Sprintf("the score is %v, not a finite number", score)
		}
	}
	for i := range numberFields {
		f := &numberFields[i]
		number := r.number(f)
		switch v := number.Value; {
		case v >= 0 && v <= MaxNumber:
		case math.IsNaN(v): // how data frames write "none"
			*number = Number{}
		case math.Abs(v) > MaxNumber:
			return fieldErrorf(f.name, "%g is beyond the limit of ±1e15; use a smaller unit or scale", v)
		case v < 0 && f.kind != kindSigned:
			return fieldErrorf(f.name, "%g is negative; give zero or more, or leave it out", v)
		}
	}
	if n := r.N.Value; r.N.Valid && (n < 1 || n != math.Trunc(n)) {
		return fieldErrorf("n", "%g is not a count; give a whole number of 1 or more, or leave it out", n)
	}
	return nil
}

// ShortenNames makes a result fit the limits on names, so that Normalize accepts
// it. It is for results from a tool's file, whose names the user cannot choose.
func (r *Result) ShortenNames() {
	fit := func(name string) string { return Shorten(strings.ToValidUTF8(name, "\uFFFD")) }
	for i := range textFields {
		f := &textFields[i]
		switch text := r.text(f); {
		case f.kind.isName():
			*text = fit(*text)
		case f.kind == kindURL && len(*text) > MaxText:
			*text = "" // a shortened URL would be a broken link
		}
	}
	labels := r.Labels
	r.Labels = r.Labels[:0]
	for _, l := range labels {
		if l.Name != "" && len(r.Labels) < MaxLabels {
			r.Labels.Set(fit(l.Name), fit(l.Value))
		}
	}
}

// Shorten fits a name into MaxName bytes. The short name ends in a hash of the
// whole one, so different names stay different.
func Shorten(name string) string {
	if len(name) <= MaxName {
		return name
	}
	hash := fmt.Sprintf("%016x", xxh3.HashString(name))
	return usertext.Cut(name, MaxName-len(hash)) + hash
}
