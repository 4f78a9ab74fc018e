package guard

import (
	"os"
	"os/exec"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// executable works even after an upgrade has replaced the program's file.
func executable() (string, error) { return "/proc/self/exe", nil }

// start makes the guard the parent of every orphan below it, so that one that
// has left the command's group, as browsers and daemons do, is still found.
func start(command *exec.Cmd) error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	command.SysProcAttr = detached()
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
	return command.Start()
}

// killChildren kills descendants in rounds, since orphans become the guard's children.
func killChildren(command *os.Process) {
	signalGroup(command, syscall.SIGKILL)
	for found := true; found; {
		found = false
		processes, _ := procfs.AllProcs() // with no /proc there would be no guard
		for _, p := range processes {
			if stat, err := p.Stat(); err == nil && stat.PPID == os.Getpid() && syscall.Kill(p.PID, syscall.SIGKILL) == nil {
				_, _ = syscall.Wait4(p.PID, nil, 0, nil) // if it is interrupted, the next round finds it again
				found = true
			}
		}
	}
}
