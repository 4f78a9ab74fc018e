//go:build !linux

package server

import "syscall"

// limitUnsent is needed only on Linux.
func limitUnsent(_, _ string, _ syscall.RawConn) error { return nil }
