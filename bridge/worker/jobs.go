package worker

import (
	"context"
	"sync"
)

// Jobs runs one goroutine for each named task. Its methods are for one goroutine to call.
type Jobs[Task any] struct {
	running map[string]*job[Task]
	all     sync.WaitGroup
}

type job[Task any] struct {
	task Task
	stop context.CancelFunc
	done chan struct{}
}

// Start runs a task under a name.
func (js *Jobs[Task]) Start(ctx context.Context, name string, task Task, work func(context.Context, Task)) {
	ctx, stop := context.WithCancel(ctx)
	j := &job[Task]{task, stop, make(chan struct{})}
	if js.running == nil {
		js.running = map[string]*job[Task]{}
	}
	js.running[name] = j
	js.all.Go(func() {
		defer close(j.done)
		defer stop()
		work(ctx, task)
	})
}

// Has reports whether a name is in use. It is until Prune finds that its job has ended.
func (js *Jobs[Task]) Has(name string) bool { return js.running[name] != nil }

// Prune cancels the jobs that are no longer wanted, and forgets those that have ended.
func (js *Jobs[Task]) Prune(wanted func(name string, task Task) bool) {
	for name, j := range js.running {
		select {
		case <-j.done:
			delete(js.running, name)
		default:
			if !wanted(name, j.task) {
				j.stop()
			}
		}
	}
}

// Wait returns when all jobs have ended.
func (js *Jobs[Task]) Wait() { js.all.Wait() }
