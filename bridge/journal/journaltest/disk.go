package journaltest

import (
	"testing"

	"github.com/qualm/qualm/bridge/journal/disk"
)

// OpenDisk opens a store that is closed when the test ends.
func OpenDisk(t testing.TB, dir string, o disk.Options) *disk.Store {
	t.Helper()
	d, err := disk.Open(dir, o)
	Must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}
