package main

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel returns the values of so many runs in order, using every core.
func inParallel[T any](runs int, play func(run int) T) []T {
	values := make([]T, runs)
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for run := int(taken.Add(1)) - 1; run < runs; run = int(taken.Add(1)) - 1 {
				values[run] = play(run)
			}
		})
	}
	workers.Wait()
	return values
}
