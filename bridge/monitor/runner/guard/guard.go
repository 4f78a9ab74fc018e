// Package guard runs a command so that neither it nor its children outlive the
// caller, even one that is killed.
//
// A killed process cannot clean up, so the command runs under a second copy of
// this program, the guard. The guard reads its order from a pipe and then waits
// for that pipe to close, which the kernel sees to however the caller ends. It
// answers on standard output, and the command writes to its standard error.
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

// name is the guard's first argument, by which it knows what it is.
const name = "qualm-guard"

// grace is how long a command has to end by itself once it is asked to.
const grace = 3 * time.Second

// Doing this here makes a guard of every program that can start one, tests included.
func init() {
	if len(os.Args) == 1 && os.Args[0] == name {
		watch()
		os.Exit(0)
	}
}

// Order is a command to run.
type Order struct {
	Args    []string
	Workdir string
	// Scratch is a folder that is removed at the end.
	Scratch string
}

// Ending is how a command ended. Its children are gone by then too.
type Ending struct {
	ExitCode int
	// NotStarted is why the command never ran; Killed, what ended it if it did not exit.
	NotStarted, Killed string
}

// Command is a command under guard.
type Command struct {
	// Ended delivers once.
	Ended <-chan Ending

	guard    *exec.Cmd
	lifeline io.Closer
}

// Start runs a command with the given variables. All that it writes goes to output, until Close returns.
func Start(order Order, env []string, output io.Writer) (*Command, error) {
	program, err := self()
	if err != nil {
		return nil, err
	}
	guard := &exec.Cmd{Path: program, Args: []string{name}, Env: env, Stderr: output, SysProcAttr: apart(), WaitDelay: grace}
	orders, inErr := guard.StdinPipe()
	answers, outErr := guard.StdoutPipe()
	if err := errors.Join(inErr, outErr, guard.Start()); err != nil {
		return nil, err
	}
	ended := make(chan Ending, 1)
	go func() {
		var ending Ending
		if json.NewEncoder(orders).Encode(order) != nil || json.NewDecoder(answers).Decode(&ending) != nil {
			ending.Killed = "the process that guarded it was killed"
		}
		ended <- ending
	}()
	return &Command{Ended: ended, guard: guard, lifeline: orders}, nil
}

// Close ends the command and its children if they still run, and removes the scratch folder.
func (c *Command) Close() {
	c.lifeline.Close()
	_ = c.guard.Wait() // Ended tells of a guard that died
}

// watch is the guard's whole life.
func watch() {
	// A signal for the whole service, or a caller who is gone, must not stop it halfway.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	var order Order
	if json.NewDecoder(os.Stdin).Decode(&order) != nil {
		return
	}
	released := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error is an end too
		close(released)
	}()
	_ = json.NewEncoder(os.Stdout).Encode(run(order, released)) // the caller may be gone
	<-released
	os.RemoveAll(order.Scratch)
}

func run(order Order, released <-chan struct{}) Ending {
	command := exec.Command(order.Args[0], order.Args[1:]...)
	command.Dir, command.Stdout, command.Stderr = order.Workdir, os.Stderr, os.Stderr
	if _, err := os.Stat(order.Workdir); err != nil { // starting would blame the program
		return Ending{NotStarted: fmt.Sprintf("workdir: %v", err)}
	}
	if err := start(command); err != nil {
		return Ending{NotStarted: err.Error()}
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // its state tells how it ended
		close(exited)
	}()
	select {
	case <-exited:
	case <-released:
		askToEnd(command.Process)
		select {
		case <-exited:
		case <-time.After(grace):
			_ = command.Process.Kill() // it may have just ended
			<-exited
		}
	}
	endChildren(command.Process)
	if state := command.ProcessState; !state.Exited() {
		return Ending{Killed: state.String()}
	}
	return Ending{ExitCode: command.ProcessState.ExitCode()}
}
