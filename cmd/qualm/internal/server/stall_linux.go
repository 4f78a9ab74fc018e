package server

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// limitUnsent keeps the kernel from queueing megabytes for each client. It
// wakes a writer only once a third of the queue has gone, so with a long queue
// a slow client would look like a stalled one. Data in flight is not limited.
func limitUnsent(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 4*writeStep) // serving works without it
	})
}
