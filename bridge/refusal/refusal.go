// Package refusal is the error for a request that changed nothing, with the kind of reason.
package refusal

import (
	"fmt"
	"time"

	"github.com/qualm/qualm/internal/usertext"
)

// Problem is the kind of a refusal.
type Problem uint8

// The problems.
const (
	Invalid   Problem = iota // the request makes no sense
	NotFound                 // what it names does not exist
	Conflict                 // the state does not allow it
	Forbidden                // its author may not do that
	TooMany                  // a limit has been reached
	// NeedsRuns asks for the entry again, with runs from the archive attached.
	NeedsRuns
)

// Error is a refusal.
type Error struct {
	Problem    Problem
	Message    string
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// New returns a refusal with a formatted message.
func New(problem Problem, format string, args ...any) *Error {
	return &Error{Problem: problem, Message: fmt.Sprintf(format, args...)}
}

// Unknown refuses a name that is not among the known ones of its sort, and suggests the nearest.
func Unknown(sort, name string, known []string) *Error {
	if len(known) == 0 {
		return New(NotFound, "there is no %s %s, nor any other", sort, usertext.Quote(name))
	}
	return New(NotFound, "there is no %s %s; did you mean %q?", sort, usertext.Quote(name), usertext.Nearest(name, known))
}
