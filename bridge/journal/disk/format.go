package disk

import (
	"bytes"
	"context"
	"fmt"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// versionLine starts a store or a backup.
func versionLine(kind string) []byte {
	return fmt.Appendf(nil, "qualm %s %d\n", kind, wire.FormatVersion)
}

func checkVersion(kind string, line []byte) error {
	var version int
	if _, err := fmt.Sscanf(string(line), "qualm "+kind+" %d", &version); err != nil || version < 1 {
		return fmt.Errorf("it is not a qualm %s, which would start with %q", kind, versionLine(kind))
	}
	if version > wire.FormatVersion {
		return fmt.Errorf("it is a %s of format %d, and this qualm reads only up to %d; use a newer qualm", kind, version, wire.FormatVersion)
	}
	return nil
}

// Upgrade marks the store as of the newest format, which older versions refuse.
// Call it before the first entry of that format is committed.
func (s *Store) Upgrade(context.Context) (upgraded bool, err error) {
	line, err := s.dir.read(versionFile)
	if err != nil || bytes.Equal(line, versionLine("store")) {
		return err == nil, err
	}
	// Writing in place changes one byte, so it cannot be torn, and it needs no room on a full disk.
	file, err := s.dir.fs.OpenReadWrite(s.dir.file(versionFile), vfs.WriteCategoryUnspecified)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if _, err = file.WriteAt(versionLine("store"), 0); err == nil {
		err = file.Sync()
	}
	return err == nil, err
}
