package main

import (
	"log/slog"
	"math"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// dataLimitShare is how much of RLIMIT_DATA counts as memory. That limit is on
// addresses, so the gaps in the heap and the stacks of threads use it up too.
const dataLimitShare = 0.75

// limitMemory has Go collect garbage before the process reaches its memory cap, unless GOMEMLIMIT is set.
func limitMemory(logger *slog.Logger) {
	limit, err := memlimit.Set(memlimit.WithProvider(func() (uint64, error) {
		container, err := memlimit.FromCgroup()
		if err != nil {
			logger.Debug("Found no memory limit of a container", "err", err)
			container = math.MaxUint64
		}
		if lowest := min(container, dataLimit()); lowest < math.MaxInt64 {
			return lowest, nil
		}
		return 0, memlimit.ErrNoLimit
	}))
	if err != nil {
		logger.Warn("Go's soft memory limit is not set; set GOMEMLIMIT", "err", err)
	} else if limit < math.MaxInt64 {
		logger.Info("Go has a soft memory limit", "bytes", limit)
	}
}

// dataLimit returns the memory that RLIMIT_DATA allows, which is over math.MaxInt64 if there is no limit.
func dataLimit() uint64 {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return math.MaxUint64
	}
	return uint64(float64(limit.Cur) * dataLimitShare)
}
