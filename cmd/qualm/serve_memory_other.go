//go:build !linux

package main

import "log/slog"

// limitMemory does nothing, since qualm knows only Linux's memory caps.
func limitMemory(*slog.Logger) {}
