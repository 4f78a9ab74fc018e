package journal

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/redis/go-redis/v9"
)

// formatVersion is the newest format of stores and backups. A store keeps the
// format that it has until Upgrade, so that until then an older qualm can open it.
const formatVersion = 2

// versionLine starts a store or a backup.
func versionLine(kind string) []byte { return fmt.Appendf(nil, "qualm %s %d\n", kind, formatVersion) }

func checkVersion(kind string, line []byte) error {
	var version int
	if _, err := fmt.Sscanf(string(line), "qualm "+kind+" %d", &version); err != nil || version < 1 {
		return fmt.Errorf("it is not a qualm %s, which would start with %q", kind, versionLine(kind))
	}
	if version > formatVersion {
		return fmt.Errorf("it is a %s of format %d, and this qualm reads only up to %d; use a newer qualm", kind, version, formatVersion)
	}
	return nil
}

// Upgrade marks the store as of the newest format, which older versions refuse.
// Call it before the first entry of that format is committed.
func (d *Disk) Upgrade(context.Context) (upgraded bool, err error) {
	line, err := d.dir.read(versionFile)
	if err != nil || bytes.Equal(line, versionLine("store")) {
		return err == nil, err
	}
	// Writing in place changes one byte, so it cannot be torn, and it needs no room on a full disk.
	file, err := d.dir.fs.OpenReadWrite(d.dir.file(versionFile), vfs.WriteCategoryUnspecified)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if _, err = file.WriteAt(versionLine("store"), 0); err == nil {
		err = file.Sync()
	}
	return err == nil, err
}

// upgradeScript raises the journal's format unless a replica of an older one has claimed the lease lately.
const upgradeScript = evenIfFull + `
local stored = redis.call('HGET', KEYS[2], 'format')
if not stored then return {0} end
if stored + 0 >= ARGV[2] + 0 then return {1} end
if redis.call('EXISTS', KEYS[3]) == 1 then return {0} end
redis.call('HSET', KEYS[2], 'format', ARGV[2])
return {1}`

// Upgrade is Disk's, for the journal in Redis and this replica's directory. It
// reports false while a replica of an older version is running. Claim must come first.
func (r *Replica) Upgrade(ctx context.Context) (upgraded bool, err error) {
	var reply []int64
	upgrade := script{source: upgradeScript, keys: []string{"head", "older"}, args: []any{formatVersion}}
	if err := r.slot.call(ctx, 0, r.slot.running(upgrade, &reply)); err != nil || reply[0] == 0 {
		return false, err
	}
	return r.mirror.disk.Upgrade(ctx)
}

// markRestored gives the restore that is making this store a name that no other has.
func (d directory) markRestored() error { return d.write(restoredFile, []byte(rand.Text())) }

// LastRestore names the restore that made the store, or is empty if none did.
func (d *Disk) LastRestore(context.Context) (string, error) {
	name, err := d.dir.read(restoredFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(name), err
}

// LastRestore is Disk's, for the journal in Redis.
func (r *Replica) LastRestore(ctx context.Context) (string, error) {
	var name *redis.SliceCmd
	err := r.slot.call(ctx, 0, r.slot.durably(func(ctx context.Context, pipe redis.Pipeliner) {
		name = pipe.HMGet(ctx, r.slot.key("head"), "restore")
	}))
	if err != nil {
		return "", err
	}
	text, _ := name.Val()[0].(string) // nil if there is none
	return text, nil
}
