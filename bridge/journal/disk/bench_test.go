//go:build unix

package disk_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/journaltest"
	"github.com/qualm/qualm/exporter/result"
)

// entryOf returns n made-up results of about 150 bytes, over 10,000 series, with
// random ids and numbers, and reasons drawn from a small vocabulary.
func entryOf(rng *rand.Rand, n int) (entry []byte) {
	words := strings.Fields("the answer cites source but omits a refund policy and is polite correct wrong about date tool call user asked for it does not match rubric")
	for range n {
		var reason []string
		for range 9 {
			reason = append(reason, words[rng.IntN(len(words))])
		}
		r := result.Result{
			Subject: fmt.Sprint("support-agent-", rng.IntN(1000)), Check: fmt.Sprint("faithfulness-", rng.IntN(10)), Env: "production",
			Score: result.Some(float64(rng.IntN(100)) / 100), Latency: result.Some(rng.Float64()), Reason: strings.Join(reason, " "),
			ID: fmt.Sprintf("%016x%016x", rng.Uint64(), rng.Uint64()), Time: result.At(start) + result.Time(rng.IntN(1e9)),
		}
		entry = r.Append(entry)
	}
	return entry
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// tableCounter counts the bytes written to Pebble's tables.
type tableCounter struct {
	vfs.FS
	written atomic.Int64
}

type countedFile struct {
	vfs.File
	written *atomic.Int64
}

func (c *tableCounter) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := c.FS.Create(name, category)
	if err != nil || !strings.HasSuffix(name, ".sst") {
		return file, err
	}
	return countedFile{file, &c.written}, nil
}

func (f countedFile) Write(p []byte) (int, error) {
	f.written.Add(int64(len(p)))
	return f.File.Write(p)
}

// BenchmarkCommit reports the CPU of the whole process, flushes and compactions
// included. Bytes written to tables beyond those on disk are rewrites.
func BenchmarkCommit(b *testing.B) {
	for _, c := range []struct{ entries, results, projects, puts int }{
		{1, 1, 1, 0}, {100, 1, 1, 0}, {1, 1000, 1, 0}, {1, 1000, 3, 10}, {1, 700_000, 1, 0},
	} {
		b.Run(fmt.Sprintf("entries=%d/results=%d/projects=%d/puts=%d", c.entries, c.results, c.projects, c.puts), func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, 1))
			results := c.entries * c.results
			commits := make([][][]byte, max(1, 20_000/results))
			for i := range commits {
				for range c.entries {
					commits[i] = append(commits[i], entryOf(rng, c.results))
				}
			}
			fs := &tableCounter{FS: vfs.Default}
			s := journaltest.OpenDisk(b, b.TempDir(), disk.Options{FS: fs})
			var journals []journal.Journal
			for p := range c.projects {
				journals = append(journals, s.Journal(fmt.Sprint(p)))
			}
			items := make([]journal.Item, c.puts)
			b.SetBytes(int64(c.entries * len(commits[0][0])))
			b.ReportAllocs()
			before := cpuTime()
			for i := 0; b.Loop(); i++ {
				if _, err := journals[i%c.projects].Commit(b.Context(), commits[i%len(commits)]); err != nil {
					b.Fatal(err)
				}
				for k := range items {
					items[k] = journal.Item{Day: 1, Key: fmt.Sprint(rng.Uint64()), Value: commits[0][0][:60]}
				}
				if err := s.Archive("0").Put(items); err != nil {
					b.Fatal(err)
				}
			}
			total := float64(b.N * results)
			b.ReportMetric(float64(cpuTime()-before)/total, "cpu-ns/result")
			b.ReportMetric(float64(s.Size())/total, "disk-B/result")
			b.ReportMetric(float64(fs.written.Load())/total, "table-B/result")
		})
	}
}

// BenchmarkSnapshot reports the longest commit while 256 MiB are saved.
func BenchmarkSnapshot(b *testing.B) {
	j := journaltest.OpenDisk(b, b.TempDir(), disk.Options{}).Journal("p")
	state := journaltest.Noise(1, 256<<20)
	b.SetBytes(int64(len(state)))
	var longest time.Duration
	for b.Loop() {
		saved := make(chan error, 1)
		go func() { saved <- j.SaveSnapshot(b.Context(), journal.Snapshot{State: state}) }()
		for len(saved) == 0 {
			began := time.Now()
			journaltest.Commit(b, j, state[:200])
			longest = max(longest, time.Since(began))
		}
		journaltest.Must(b, <-saved)
	}
	b.ReportMetric(longest.Seconds()*1000, "longest-commit-ms")
}
