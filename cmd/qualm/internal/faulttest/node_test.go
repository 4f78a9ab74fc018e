//go:build unix

package faulttest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/qualm/qualm/bridge/engine"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
)

const (
	lease = 1500 * time.Millisecond
	// tail is so short that snapshots come all the time, and a replica that pauses falls behind them.
	tail = 16 << 10
)

// node says how the test binary is to run as a qualm.
type node struct {
	Config, Storage, Address, Control, RedisURL string
	Proxies                                     map[string]string // by the address that each stands for
}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "node" {
		var n node
		log.Fatal(cmp.Or(json.Unmarshal([]byte(os.Args[2]), &n), n.run()))
	}
	m.Run()
}

// The states of a node's disk.
const (
	diskSound     = "sound"
	diskLow       = "low" // it says that it is full
	diskFull      = "full"
	diskSyncFails = "sync"
)

type faultyDisk struct {
	vfs.FS
	state atomic.Value
}

func newFaultyDisk() *faultyDisk {
	d := &faultyDisk{}
	d.state.Store(diskSound)
	d.FS = errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		switch state := d.state.Load(); {
		case state == diskFull && (op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpCreate):
			return syscall.ENOSPC
		case state == diskSyncFails && (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData):
			return syscall.EIO
		}
		return nil
	}))
	return d
}

func (d *faultyDisk) GetDiskUsage(path string) (vfs.DiskUsage, error) {
	usage, err := d.FS.GetDiskUsage(path)
	if d.state.Load() == diskLow {
		usage.AvailBytes = 0
	}
	return usage, err
}

// digest is a state with its place in the journal.
type digest struct{ Seq, Hash uint64 }

func digestOf(e *engine.Engine) digest {
	seq, _ := e.Position()
	state, _ := e.Snapshot()
	return digest{seq, stored.Digest(state)}
}

// run serves until it is killed, and tries to start as often as a supervisor would.
func (n *node) run() error {
	var skew atomic.Int64
	var running atomic.Pointer[server.Server]
	disk, parent := newFaultyDisk(), os.Getppid()
	go func() {
		for running.Load() == nil {
			s, err := server.Start(context.Background(), server.Options{
				ConfigFile: n.Config, StoragePath: n.Storage, ListenAddress: n.Address, Logger: slog.Default(), FS: disk,
				Now:   func() time.Time { return time.Now().Add(time.Duration(skew.Load())) },
				Redis: redisjournal.Options{URL: n.RedisURL, Lease: lease, Tail: tail, Dial: n.dial},
			})
			running.Store(s)
			if err != nil {
				slog.Error("Starting failed", "err", err)
				time.Sleep(100 * time.Millisecond)
			}
		}
		for os.Getppid() == parent {
			time.Sleep(time.Second)
		}
		log.Fatal("the test has gone")
	}()
	control := http.NewServeMux()
	control.HandleFunc("/alive", func(http.ResponseWriter, *http.Request) {})
	control.HandleFunc("/disk/{state}", func(_ http.ResponseWriter, r *http.Request) { disk.state.Store(r.PathValue("state")) })
	control.HandleFunc("/skew/{by}", func(_ http.ResponseWriter, r *http.Request) {
		by, _ := time.ParseDuration(r.PathValue("by"))
		skew.Store(int64(by))
	})
	control.HandleFunc("/holds", func(w http.ResponseWriter, _ *http.Request) {
		s := running.Load()
		fmt.Fprint(w, s != nil && s.Project("default").IsLeader())
	})
	control.HandleFunc("/digest", func(w http.ResponseWriter, r *http.Request) {
		if s := running.Load(); s != nil && s.Project("default").Sync(r.Context()) == 0 {
			s.Project("default").Read(func(e *engine.Engine) { _ = json.NewEncoder(w).Encode(digestOf(e)) })
		}
	})
	control.HandleFunc("/stop", func(w http.ResponseWriter, _ *http.Request) {
		if err := running.Load().Close(); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return http.ListenAndServe(n.Control, control)
}

func (n *node) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, cmp.Or(n.Proxies[address], address))
}
