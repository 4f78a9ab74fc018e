package archive_test

import (
	"crypto/rand"
	"errors"
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/qualm/qualm/bridge/archive"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/stored"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/codec"
)

// failsOnce refuses the second Put.
type failsOnce struct {
	journal.Archive
	puts int
}

func (f *failsOnce) Put(items []journal.Item) error {
	if f.puts++; f.puts == 2 {
		return errors.New("the disk is full")
	}
	return f.Archive.Put(items)
}

func TestLargeRunsAreArchivedInPiecesAndNoneIsLost(t *testing.T) {
	store, err := disk.Open("data", disk.Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var want []*runs.Run
	out := &engine.Output{}
	for order := range uint64(3) {
		part := &series.Part{Key: string(series.AppendKey(nil, &result.Result{Subject: "bot"}, nil)), Rows: make(series.Rows, 100_000)}
		for i := range part.Rows {
			part.Rows[i] = series.Row{Case: strconv.Itoa(i), Reason: rand.Text() + rand.Text()}
		}
		run := &runs.Run{Run: series.Run{Name: "night", Parts: []*series.Part{part}}, Ref: runs.Ref{Order: order + 1}}
		want, out.Evicted = append(want, run), append(out.Evicted, run)
	}

	a := archive.New(&failsOnce{Archive: store.Archive("default")})
	a.Add(journal.Record{Seq: 1}, &engine.Entry{}, out)
	if out.Evicted != nil {
		t.Error("the output keeps the runs in memory")
	}
	if err := a.Flush(); err == nil || !a.Failing() {
		t.Fatal("all runs were written at once")
	}
	if err := a.Flush(); err != nil || a.Pending() > 0 {
		t.Fatalf("%d items are left: %v", a.Pending(), err)
	}
	for _, run := range want {
		got, err := a.Run(run.Ref)
		if err != nil || !codec.Equal(got, stored.FromRun(run)) {
			t.Fatalf("run %d differs: %v", run.Ref.Order, err)
		}
		if size := len(codec.Encode(got)); got.Size() < size || got.Size() > size+size/10 {
			t.Errorf("a run of %d bytes gives its size as %d", size, got.Size())
		}
	}
}
