package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
)

func timeQualm(b *testing.B, args ...string) {
	if output, err := exec.Command("qualm", args...).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
}

// BenchmarkHelp times a command that does nothing but start.
func BenchmarkHelp(b *testing.B) {
	for b.Loop() {
		timeQualm(b, "push", "--help")
	}
}

// BenchmarkIdle times the start on an empty store, and then watches a minute in which qualm is only scraped.
func BenchmarkIdle(b *testing.B) {
	const scrapes, interval = 4, 15 * time.Second
	for b.Loop() {
		began := time.Now()
		p := startWithRules(b)
		b.ReportMetric(time.Since(began).Seconds(), "s-to-ready")
		before := testenv.CPU(b, p.Pid())
		for range scrapes {
			time.Sleep(interval)
			p.get("/metrics")
		}
		_, peak := testenv.Memory(b, p.Pid())
		b.ReportMetric(peak, "peak-MB")
		b.ReportMetric(100*(testenv.CPU(b, p.Pid())-before)/(scrapes*interval).Seconds(), "%-of-a-core")
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkPush times the command, from a file of JSON Lines to the server's answer.
func BenchmarkPush(b *testing.B) {
	for _, count := range []int{1000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint("results=", count), func(b *testing.B) {
			p := startWithRules(b)
			file := testenv.WriteFile(b, p.dir, "results.jsonl", string(load{1000, count, "shuffled"}.results(nil, 0, rand.New(rand.NewPCG(1, 1)))))
			for b.Loop() {
				timeQualm(b, "push", "--url", p.url, file)
			}
		})
	}
}

// BenchmarkOperations times the commands and lists that an operator calls, on stores of 50 results a series.
func BenchmarkOperations(b *testing.B) {
	for _, series := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint("series=", series), func(b *testing.B) {
			p := startWithRules(b)
			p.take(b, load{series, 1000, "lone"}, 0, series/25)
			p.take(b, load{series, 1000, "runs"}, 0, series/100)
			for _, path := range []string{"series", "series?subject=agent-7", "runs", "rules", "incidents", "why?subject=agent-7", "results?subject=agent-7"} {
				b.Run(path, func(b *testing.B) {
					for b.Loop() {
						p.get("/api/v1/" + path)
					}
				})
			}
			backup := filepath.Join(b.TempDir(), "qualm.backup")
			b.Run("backup", func(b *testing.B) {
				for b.Loop() {
					_ = os.Remove(backup) // there is none the first time
					timeQualm(b, "backup", "--url", p.url, backup)
				}
				b.ReportMetric(p.storeBytes()/1e6, "store-MB")
			})
			b.Run("restore", func(b *testing.B) {
				for b.Loop() {
					timeQualm(b, "restore", "--storage.path", filepath.Join(b.TempDir(), "data"), backup)
				}
			})
		})
	}
}
