package ingest

import (
	"fmt"
	"unsafe"

	"github.com/qualm/qualm/bridge/runs"
)

// maxResults is what the largest body holds of the shortest records. A table or a tool's file can stand for many more.
const maxResults = 1 << 22

// runKeyMemory is about what a request keeps for each of its runs, in a list and in a set.
const runKeyMemory = 256

// Size returns how many bytes the results take up.
func (q *Request) Size() int { return q.results.size() }

// Count returns how many results the request has.
func (q *Request) Count() int { return q.upload.Count }

// Memory returns about how many bytes the request needs to become an Upload.
func (q *Request) Memory() int {
	return q.Size() + q.Count()*int(unsafe.Sizeof(record{})) + len(q.upload.Runs)*runKeyMemory
}

// CheckSize refuses a request with more results or runs than a server takes at once.
func (q *Request) CheckSize() error {
	switch {
	case q.Count() > maxResults:
		return TooLarge(maxResults, "results; send them in smaller requests, or with `qualm push`")
	case len(q.upload.Runs) > runs.MaxOpen:
		return TooLarge(runs.MaxOpen, "runs; send them in smaller requests, and leave `run` out for live traffic")
	}
	return nil
}

// TooLarge returns an ErrTooLarge that names another limit.
func TooLarge(limit int, what string) error { return &sizeError{limit, what} }

type sizeError struct {
	limit int
	what  string
}

func (e *sizeError) Error() string {
	return fmt.Sprintf("the request is over the limit of %d %s", e.limit, e.what)
}

func (e *sizeError) Unwrap() error { return ErrTooLarge }
