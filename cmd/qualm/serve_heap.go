package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// By default Go lets the heap double between collections. Nearly all of a large
// heap here is series and groups that stay, and ingest makes little garbage, so
// a fixed amount of room serves better than a share.
const (
	heapRoom       = 192 << 20
	leastGCPercent = 20
	mostGCPercent  = 200
	// smallHeap is an idle server's, whose memory counts for more than its CPU.
	smallHeap = 32 << 20
)

func gcPercentFor(live uint64) int {
	if live < smallHeap {
		return 100
	}
	return int(min(max(100*heapRoom/(live+1), leastGCPercent), mostGCPercent))
}

// paceCollector follows the heap until ctx ends, unless GOGC says what the user wants.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for set, tick := 0, time.Tick(250*time.Millisecond); ; {
		metrics.Read(live)
		if percent := gcPercentFor(live[0].Value.Uint64()); percent != set {
			set = percent
			debug.SetGCPercent(percent)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
