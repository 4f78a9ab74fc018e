package service_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/rules/query"
	"github.com/qualm/qualm/rules/rulefmt"
)

// queryRig is a project whose queries say what happens to them: "down" fails, "hangs" never answers, and any other has a row.
type queryRig struct {
	*service.Project
	t     *testing.T
	disk  *disk.Store
	began time.Time

	mu     sync.Mutex
	asked  map[string][]time.Duration
	outage bool
}

func querySettings(queries ...string) (s engine.Settings) {
	for i, text := range queries {
		s.Rules = append(s.Rules, rulefmt.Spec{Alert: fmt.Sprint("Rule", i), Query: &query.Spec{Datasource: "prom", PromQL: text}})
	}
	return s
}

func withQueries(t *testing.T, queries []string, test func(*queryRig)) {
	// Pooled submissions hold channels, which may not pass into or out of a bubble. Two collections empty a pool.
	emptyPools := func() { runtime.GC(); runtime.GC() }
	emptyPools()
	defer emptyPools()
	synctest.Test(t, func(t *testing.T) {
		store, err := disk.Open("store", disk.Options{FS: vfs.NewMem()})
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		r := &queryRig{t: t, disk: store, began: time.Now(), asked: map[string][]time.Duration{}}
		r.start(queries...)
		defer func() { r.Close() }()
		test(r)
	})
}

func (r *queryRig) start(queries ...string) {
	p, err := service.Open(r.t.Context(), project.Options{
		Name: "default", Journal: r.disk.Journal("default"), Archive: r.disk.Archive("default"), Logger: slog.New(slog.DiscardHandler),
	}, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	r.Project = p
	p.Start(querySettings(queries...))
	p.RunAsLeader(func(ctx context.Context) { p.Rules.RunQueries(ctx, r.ask) })
}

func (r *queryRig) ask(ctx context.Context, spec query.Spec) ([]query.Row, error) {
	r.mu.Lock()
	r.asked[spec.PromQL] = append(r.asked[spec.PromQL], time.Since(r.began).Truncate(100*time.Millisecond)) // a commit may wait a moment for others
	down := r.outage || spec.PromQL == "down"
	r.mu.Unlock()
	if spec.PromQL == "hangs" {
		<-ctx.Done()
		return nil, ctx.Err()
	} else if down {
		return nil, errors.New("connection refused")
	}
	return []query.Row{{Value: result.Some(1)}}, nil
}

func (r *queryRig) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *queryRig) wantAsked(query, want string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := fmt.Sprint(r.asked[query]); got != want {
		r.t.Errorf("%s was asked at %s, want %s", query, got, want)
	}
}

func (r *queryRig) wantGroup(want string) {
	r.t.Helper()
	got := ""
	r.Read(func(e *engine.Engine) {
		for g := range e.Rules.Groups("Rule0") {
			got += fmt.Sprint(g.State, " ", g.Last.Outcome)
		}
	})
	if got != want {
		r.t.Errorf("the group is %q, want %q", got, want)
	}
}

func TestEachQueryKeepsItsOwnPace(t *testing.T) {
	withQueries(t, []string{"fine", "down", "hangs"}, func(r *queryRig) {
		r.wait(3 * time.Minute)
		r.wantAsked("fine", "[0s 1m0s 2m0s 3m0s]")
		r.wantAsked("down", "[0s 1s 3s 7s 15s 31s 1m31s 2m31s]")
		r.wantAsked("hangs", "[0s]")
	})
}

func TestAnOutageOfTheDatasourceRecoversNothing(t *testing.T) {
	withQueries(t, []string{"fine"}, func(r *queryRig) {
		for _, want := range []string{"firing breach", "firing blocked", "firing breach"} {
			r.wait(5 * time.Minute)
			r.wantGroup(want)
			r.mu.Lock()
			r.outage = !r.outage
			r.mu.Unlock()
		}
	})
}

func TestOnlyAnEditedQueryIsAskedEarly(t *testing.T) {
	withQueries(t, []string{"kept", "old", "down"}, func(r *queryRig) {
		r.wait(10 * time.Second)
		if err := r.Configure(r.t.Context(), querySettings("kept", "new")); err != nil {
			r.t.Fatal(err)
		}
		r.wait(10 * time.Second)
		r.Close()
		r.start("kept", "new")
		r.wait(time.Minute)
		for query, want := range map[string]string{"kept": "[0s 1m0s]", "old": "[0s]", "down": "[0s 1s 3s 7s]", "new": "[10s 1m10s]"} {
			r.wantAsked(query, want)
		}
	})
}

func TestEvaluatingAQueryMovesItsSchedule(t *testing.T) {
	withQueries(t, []string{"fine"}, func(r *queryRig) {
		r.wait(50 * time.Second)
		if err := r.Rules.Evaluate(r.t.Context(), "Rule0", r.ask); err != nil {
			r.t.Fatal(err)
		}
		r.wait(2 * time.Minute)
		r.wantAsked("fine", "[0s 50s 1m50s 2m50s]")
	})
}
