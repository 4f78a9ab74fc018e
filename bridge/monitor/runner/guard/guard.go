// Package guard runs a command so that neither it nor its children outlive the
// caller, even one that is killed.
//
// A killed process cannot clean up, so the command runs under a second copy of
// this program, the guard. The guard reads the command from a pipe, and then waits
// for that pipe to close, which happens however the caller ends. It reports on
// standard output, and the command writes to its standard error.
package guard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// name is the argv[0] that makes a process act as the guard.
const name = "qualm-guard"

// grace is how long a command has to end by itself once it is asked to.
const grace = 3 * time.Second

// With this in init, every program that imports the package can act as the guard, tests included.
func init() {
	if len(os.Args) == 1 && os.Args[0] == name {
		runGuard()
		os.Exit(0)
	}
}

// Spec is a command to run.
type Spec struct {
	Args    []string
	Workdir string
	// Scratch is a folder that is removed at the end.
	Scratch string
}

// Exit is how a command ended. Its children have been killed by then.
type Exit struct {
	ExitCode int
	// NotStarted is why the command never ran; Killed, what ended it if it did not exit.
	NotStarted, Killed string
}

// Command is a command under guard.
type Command struct {
	// Exited delivers once.
	Exited <-chan Exit

	guard *exec.Cmd
	stdin io.Closer
}

// Start runs a command with the given variables. All that it writes goes to output, until Close returns.
func Start(spec Spec, env []string, output io.Writer) (*Command, error) {
	program, err := executable()
	if err != nil {
		return nil, err
	}
	guard := &exec.Cmd{Path: program, Args: []string{name}, Env: env, Stderr: output, SysProcAttr: detached(), WaitDelay: grace}
	stdin, inErr := guard.StdinPipe()
	stdout, outErr := guard.StdoutPipe()
	if err := errors.Join(inErr, outErr, guard.Start()); err != nil {
		return nil, err
	}
	exits := make(chan Exit, 1)
	go func() {
		var exit Exit
		if json.NewEncoder(stdin).Encode(spec) != nil || json.NewDecoder(stdout).Decode(&exit) != nil {
			exit.Killed = "the process that guarded it was killed"
		}
		exits <- exit
	}()
	return &Command{Exited: exits, guard: guard, stdin: stdin}, nil
}

// Close ends the command and its children if they still run, and removes the scratch folder.
func (c *Command) Close() {
	c.stdin.Close()
	_ = c.guard.Wait() // Exited reports a guard that died
}

// runGuard is the guard's main function.
func runGuard() {
	// Ignore signals: the guard must finish its cleanup even if the service is stopping or the caller has died.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	var spec Spec
	if json.NewDecoder(os.Stdin).Decode(&spec) != nil {
		return
	}
	callerDone := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error also means that the caller is gone
		close(callerDone)
	}()
	_ = json.NewEncoder(os.Stdout).Encode(run(spec, callerDone)) // the caller may be gone
	<-callerDone
	os.RemoveAll(spec.Scratch)
}

func run(spec Spec, callerDone <-chan struct{}) Exit {
	command := exec.Command(spec.Args[0], spec.Args[1:]...)
	command.Dir, command.Stdout, command.Stderr = spec.Workdir, os.Stderr, os.Stderr
	if _, err := os.Stat(spec.Workdir); err != nil { // otherwise the error would name the program, not the folder
		return Exit{NotStarted: fmt.Sprintf("workdir: %v", err)}
	}
	if err := start(command); err != nil {
		return Exit{NotStarted: err.Error()}
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // its state tells how it ended
		close(exited)
	}()
	select {
	case <-exited:
	case <-callerDone:
		terminate(command.Process)
		select {
		case <-exited:
		case <-time.After(grace):
			_ = command.Process.Kill() // it may have just ended
			<-exited
		}
	}
	killChildren(command.Process)
	if state := command.ProcessState; !state.Exited() {
		return Exit{Killed: state.String()}
	}
	return Exit{ExitCode: command.ProcessState.ExitCode()}
}
