//go:build unix && !linux

package guard

import (
	"os"
	"os/exec"
	"syscall"
)

func self() (string, error) { return os.Executable() }

func start(command *exec.Cmd) error {
	command.SysProcAttr = apart()
	return command.Start()
}

func endChildren(command *os.Process) { signalGroup(command, syscall.SIGKILL) }
