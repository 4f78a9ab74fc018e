package incident

import (
	"fmt"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

// HoldTime is how long open incidents outlive a rule or a monitor that has left the files.
// A file may have been moved by mistake, or read half-written, and an incident ends for good.
const HoldTime = time.Hour

// HeldNote explains a hold. The kind is "rule" or "monitor".
func HeldNote(kind string, until result.Time) string {
	return fmt.Sprintf("the %s has left the configuration and pages no more; unless it is back by %s, its open incidents end without a recovery, "+
		"and `qualm %ss delete` ends them now", kind, until, kind)
}
