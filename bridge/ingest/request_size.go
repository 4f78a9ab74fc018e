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

// recordRoom is more than a result takes up.
const recordRoom = 64 << 10

// makeRoom doubles a large request's slices. Left to append, they would grow
// by a quarter at a time, and leave four times their size in garbage.
func (q *Request) makeRoom() {
	if size := len(q.buf); size >= 16*recordRoom && cap(q.buf)-size < recordRoom {
		q.buf = append(make([]byte, 0, doubled(size, maxStored+recordRoom)), q.buf...)
	}
	if count := len(q.records); count >= 1<<16 && count == cap(q.records) {
		q.records = append(make([]record, 0, doubled(count, maxResults+1)), q.records...)
	}
}

// doubled returns twice a size, or the largest size that is usually needed if that is near.
func doubled(size, largest int) int {
	if size < largest && 3*size > largest {
		return largest
	}
	return 2 * size
}

// Count returns how many results the request has.
func (q *Request) Count() int { return len(q.records) }

// Memory returns about how many bytes the request holds.
func (q *Request) Memory() int {
	return len(q.buf) + len(q.records)*int(unsafe.Sizeof(record{})) + len(q.upload.Runs)*runKeyMemory
}

// CheckSize refuses a request with more results or runs than a server takes at once.
func (q *Request) CheckSize() error {
	switch {
	case len(q.records) > maxResults:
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
