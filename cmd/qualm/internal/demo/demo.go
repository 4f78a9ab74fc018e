// Package demo plays made-up weeks of two agents through a real server, on a
// clock that runs fast until it catches up with the real one.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
	"github.com/qualm/qualm/exporter/result"
)

// Options are the flags of `qualm demo`.
type Options struct {
	ListenAddress string
	// Exit stops after the recovery.
	Exit   bool
	Out    io.Writer
	Logger *slog.Logger
}

// Alertmanager's timers, shortened so that the recovery need not be waited for.
const (
	groupWait     = model.Duration(100 * time.Millisecond)
	groupInterval = model.Duration(500 * time.Millisecond)
)

const declarations = `
slices: [language]
checks:
  tone: {scale: [0, 1], threshold: 0.6}
  accuracy: {scale: [0, 1], threshold: 0.6}
  relevance: {scale: [0, 1], threshold: 0.6}
`

// Run plays the story, and then serves until the context ends. It leaves nothing behind.
func Run(ctx context.Context, o Options) (err error) {
	receiver, err := newReceiver(o.Out)
	if err != nil {
		return err
	}
	defer receiver.close()
	dir, err := os.MkdirTemp("", "qualm-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	files, err := config.StarterFiles(alertmanager.Starter{Webhook: receiver.url, GroupWait: groupWait, GroupInterval: groupInterval})
	suites, noSelf := smokeSuite()
	files[0].Text += declarations + suites
	if err = errors.Join(err, noSelf, config.Write(dir, files)); err != nil {
		return err
	}
	p := &player{receiver: receiver, end: result.At(time.Now())}
	p.clock.Store(int64(p.day(0)))
	s, err := server.Start(ctx, server.Options{
		ConfigFile: filepath.Join(dir, files[0].Name), StoragePath: "data", FS: vfs.NewMem(), Now: p.now,
		ListenAddress: freeAddress(o.ListenAddress), Logger: o.Logger,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	p.project = s.Project(incident.DefaultProject)
	if err := p.play(ctx); err != nil || o.Exit {
		return err
	}
	if err := p.seedDemo(ctx); err != nil {
		return err
	}
	fmt.Fprintf(o.Out, nextSteps+"\n", s.URL())
	<-ctx.Done()
	return nil
}

const nextSteps = `
qualm is still running, with all of this in memory, and a third agent that is in trouble now. Try:

  %[1]s/
  %[1]s/metrics
  qualm incidents --url %[1]s
  qualm why --subject support-bot --url %[1]s

Ctrl-C stops it.`

// freeAddress returns the address if it is free, and otherwise any port on its host.
func freeAddress(address string) string {
	socket, err := net.Listen("tcp", address)
	if host, _, malformed := net.SplitHostPort(address); err != nil && malformed == nil {
		return net.JoinHostPort(host, "0")
	} else if err == nil {
		_ = socket.Close() // nothing has used it
	}
	return address
}

// player feeds the story to the server.
type player struct {
	project  *service.Project
	receiver *receiver
	end      result.Time
	clock    atomic.Int64 // zero once the real clock has taken over
}

func (p *player) now() time.Time {
	if t := result.Time(p.clock.Load()); t != 0 {
		return t.Std()
	}
	return time.Now()
}

// day returns when a day of the story begins. The last ends about now.
func (p *player) day(n int) result.Time {
	return p.end.Truncate(time.Hour).Add(time.Duration(n-storyDays) * 24 * time.Hour)
}

// advance moves the clock with a tick each minute, since a gap would count as downtime.
func (p *player) advance(ctx context.Context, to result.Time) error {
	for t := result.Time(p.clock.Load()); t < to && ctx.Err() == nil; {
		t = min(to, t.Add(time.Minute))
		p.clock.Store(int64(t))
		if err := p.project.Tick(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// send stores results, and waits for the messages that they call for.
func (p *player) send(ctx context.Context, results []result.Result) error {
	now := result.At(p.now())
	var request ingest.Request
	request.Reset(now)
	for i := range results {
		if err := errors.Join(results[i].Normalize(now), request.Add(&results[i])); err != nil {
			return err
		}
	}
	if _, err := p.project.Results.Store(ctx, service.Pack(&request, ingest.Sending{Complete: true})); err != nil {
		return err
	}
	return p.awaitDelivery(ctx)
}

const deliveryTimeout = 30 * time.Second

func (p *player) awaitDelivery(ctx context.Context) error {
	for deadline := time.Now().Add(deliveryTimeout); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if p.project.Incidents.AllDelivered() {
			return nil
		}
	}
	return errors.Join(ctx.Err(), fmt.Errorf("the demo's message did not reach its own receiver at %s; is a proxy or firewall in the way on loopback?", p.receiver.url))
}
