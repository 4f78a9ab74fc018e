package journal

import (
	"errors"
	"fmt"
)

// ErrUnavailable wraps every failure that a retry may fix, such as a full disk. The API responds
// to it with 503.
var ErrUnavailable = errors.New("the store cannot take writes")

// ErrFull is the ErrUnavailable of a disk that has no room.
var ErrFull = fmt.Errorf("%w: its disk is full", ErrUnavailable)

// ErrDamaged wraps every error that says stored bytes differ from what was written. Retrying does
// not help.
var ErrDamaged = errors.New("the store is damaged")

// ErrBehind means that a replica cannot catch up by reading records. It must start again from the
// snapshot in Redis.
var ErrBehind = fmt.Errorf("%w: this replica must reload its state", ErrUnavailable)

// ErrAhead means that a replica has records that Redis lacks. It keeps its copy and writes nothing
// until Redis has them again.
var ErrAhead = fmt.Errorf("%w: Redis has lost records that this replica holds", ErrUnavailable)

// ErrNotHolder refuses a write that only the holder of a journal's lease may make.
var ErrNotHolder = fmt.Errorf("%w: this replica does not hold the project's lease", ErrUnavailable)

// ErrForked refuses to refill a Redis that has records which the replica lacks.
var ErrForked = errors.New("each has records that the other lacks")

// Damagedf returns an ErrDamaged that says what is wrong.
func Damagedf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// MissingRecords returns the ErrDamaged of a journal with a gap.
func MissingRecords(name string, first, last uint64) error {
	return Damagedf("journal %q lacks records %d to %d", name, first, last)
}
