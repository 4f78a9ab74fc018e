//go:build unix && !linux

package guard

import (
	"os"
	"os/exec"
	"syscall"
)

func executable() (string, error) { return os.Executable() }

func start(command *exec.Cmd) error {
	command.SysProcAttr = detached()
	return command.Start()
}

func killChildren(command *os.Process) { signalGroup(command, syscall.SIGKILL) }
