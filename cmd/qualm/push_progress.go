package main

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const progressEvery = 3 * time.Second

// progress tells how far a long push has come, in lines that suit a CI log.
type progress struct {
	read, sent atomic.Int64
	sending    atomic.Bool
	stop       func()

	mu sync.Mutex
	w  io.Writer
}

func startProgress(w io.Writer) *progress {
	p := &progress{w: w}
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(progressEvery); ; {
			select {
			case <-ticks:
				p.report()
			case <-done:
				return
			}
		}
	})
	p.stop = sync.OnceFunc(func() {
		close(done)
		running.Wait()
	})
	return p
}

func (p *progress) report() {
	switch read, sent := p.read.Load(), p.sent.Load(); {
	case read == 0:
		p.printNote("Reading...")
	case !p.sending.Load():
		p.printNote(fmt.Sprintf("Read %d results...", read))
	case sent > 0:
		p.printNote(fmt.Sprintf("Sent %d of %d results...", sent, read))
	}
}

func (p *progress) printNote(sentence string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintln(p.w, printable(sentence))
}
