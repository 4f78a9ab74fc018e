//go:build unix

package guard

import (
	"os"
	"syscall"
)

// detached gives a process a group of its own, which a signal for its parent's group does not reach.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func signalGroup(leader *os.Process, signal syscall.Signal) {
	_ = syscall.Kill(-leader.Pid, signal) // the group may be empty
}

func terminate(command *os.Process) { signalGroup(command, syscall.SIGTERM) }
