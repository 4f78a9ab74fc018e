package upgradetest

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/qualm/qualm/bridge/journal/journaltest"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
)

// inMemory returns a disk that has the rig's store, all of it synced.
func (r *rig) inMemory() *vfs.MemFS {
	memory := vfs.NewCrashableMem()
	must(vfs.Clone(vfs.Default, memory, r.options.StoragePath, r.options.StoragePath, vfs.CloneSync))(r.t)
	return memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))})
}

// startAndStop runs a server for as long as its disk lets it. No receiver takes
// a message meanwhile, since one that is sent and not recorded may come twice.
func (r *rig) startAndStop(disk vfs.FS) {
	for _, receiver := range []*testenv.Receiver{r.receiver, r.flaky} {
		receiver.Answer(http.StatusServiceUnavailable)
		defer receiver.Answer(http.StatusOK)
	}
	dir, options := r.t.TempDir(), r.options
	testenv.WriteFile(r.t, dir, "alertmanager.yml", r.config("alertmanager.yml"))
	options.ConfigFile = testenv.WriteFile(r.t, dir, "qualm.yml", r.config("qualm.yml"))
	options.ListenAddress, options.FS = testenv.FreeAddress(r.t), disk
	if running, err := server.Start(r.t.Context(), options); err == nil {
		_ = running.Close() // it fails if the power is cut
	}
}

// The first start upgrades the store, and its stop writes the first snapshot of the new format.
func TestCuttingPowerAtEachWriteOfTheFirstStartLosesNothing(t *testing.T) {
	t.Parallel()
	eachFormat(t, func(t *testing.T, folder string) {
		for write, cut := 1, true; cut && !t.Failed(); write++ {
			t.Run(fmt.Sprint("write ", write), func(t *testing.T) {
				r := newRig(t, folder)
				killedDirectory.prepare(r)
				disk := journaltest.NewCrashFSOn(r.inMemory(), write)
				r.startAndStop(disk)
				cut = disk.Crashed()
				keptPercent := []int{0, 50, 100}[write%3]
				r.options.FS = disk.Restart(keptPercent)
				recorded, c := open(r, killedDirectory)
				if write%10 == 0 { // it takes too long to do for each
					r.play(c, recorded.Continuation)
				}
			})
		}
	})
}
