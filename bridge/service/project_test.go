package service

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/common/promslog"

	"github.com/qualm/qualm/bridge/archive"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/journaltest"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

// rig is a project on a disk in memory, with a clock that the test moves.
type rig struct {
	*Project
	t     testing.TB
	disk  *disk.Store
	clock *atomic.Int64
}

var rigEpoch = result.At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

func failingRule(streak rules.Text) engine.Settings {
	return engine.Settings{Rules: []rulefmt.Spec{{Alert: "Failing", Tuning: rulefmt.Tuning{When: rules.List{"failures > 0"}, Streak: streak}}}}
}

func openRig(t testing.TB, fs vfs.FS, at result.Time, settings engine.Settings) (*rig, error) {
	r := &rig{t: t, clock: new(atomic.Int64)}
	r.clock.Store(int64(at))
	now := func() time.Time { return result.Time(r.clock.Load()).Std() }
	var err error
	if r.disk, err = disk.Open("data", disk.Options{FS: fs, Now: now}); err != nil {
		return nil, err
	}
	r.Project, err = Open(t.Context(), project.Options{
		Name: "default", Journal: r.disk.Journal("default"), Archive: r.disk.Archive("default"), Logger: promslog.NewNopLogger(), Now: now,
	}, nil)
	if err != nil {
		return nil, errors.Join(err, r.disk.Close())
	}
	r.Start(settings)
	return r, nil
}

func startRig(t testing.TB, fs vfs.FS, at result.Time, settings engine.Settings) *rig {
	t.Helper()
	r, err := openRig(t, fs, at, settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.shut)
	return r
}

func (r *rig) shut() {
	r.Close()
	_ = r.disk.Close() // its power may have been cut
}

func (r *rig) try(results ...result.Result) (*engine.Output, error) {
	var request ingest.Request
	request.Reset(r.Time())
	for i := range results {
		if err := errors.Join(results[i].Normalize(r.Time()), request.Add(&results[i])); err != nil {
			return nil, err
		}
	}
	return r.Submit(r.t.Context(), &engine.Entry{Upload: request.Upload(ingest.Sending{Complete: true})})
}

func (r *rig) send(results ...result.Result) *engine.Output {
	r.t.Helper()
	out, err := r.try(results...)
	if err != nil {
		r.t.Fatal(err)
	}
	return out
}

// pass moves the clock with a tick each minute.
func (r *rig) pass(minutes int) {
	r.t.Helper()
	for range minutes {
		r.clock.Add(int64(time.Minute))
		if _, err := r.Submit(r.t.Context(), &engine.Entry{Tick: true}); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) failures() (counted, stored int) {
	r.t.Helper()
	r.Read(func(e *engine.Engine) {
		for s := range e.Series.All() {
			counted += int(s.Outcomes[result.Fail])
		}
	})
	for stale, err := range r.Results.All(0) {
		if err != nil {
			r.t.Fatal(err)
		} else if stale.Pass == result.Failed {
			stored++
		}
	}
	return counted, stored
}

func failed(id int) result.Result {
	return result.Result{Subject: "bot", ID: fmt.Sprint(id), Pass: result.Failed}
}

func TestCuttingPowerAtEachWriteLosesNothingAndCountsNothingTwice(t *testing.T) {
	t.Parallel()
	const requests = 6
	request := func(i int) []result.Result { return []result.Result{failed(2 * i), failed(2*i + 1)} }
	for write := 1; ; write++ {
		fs, acknowledged := journaltest.NewCrashFS(write), 0
		for range 2 { // the stop in between leaves a snapshot
			r, err := openRig(t, fs, rigEpoch, failingRule("12"))
			if err != nil {
				break
			}
			for range requests / 2 {
				if _, err := r.try(request(acknowledged)...); err == nil {
					acknowledged++
				} else if !errors.Is(err, journal.ErrUnavailable) {
					t.Fatalf("write %d: %v", write, err)
				}
			}
			r.shut()
		}
		if !fs.Crashed() {
			t.Logf("cut the power at each of %d writes", write-1)
			if acknowledged != requests {
				t.Fatalf("with power, %d requests of %d were acknowledged", acknowledged, requests)
			}
			return
		}
		for _, kept := range []int{0, 50} {
			r := startRig(t, fs.Restart(kept), rigEpoch, failingRule("12"))
			// The request that was under way is there whole, or not at all.
			if counted, stored := r.failures(); counted != stored || counted != 2*acknowledged && counted != 2*acknowledged+2 {
				t.Fatalf("write %d: %d results were acknowledged, and %d are counted and %d stored", write, 2*acknowledged, counted, stored)
			}
			for i := range requests { // the sender tries all again
				r.send(request(i)...)
			}
			page, err := r.Incidents.List(IncidentFilter{Limit: 10})
			if counted, stored := r.failures(); counted != 2*requests || stored != counted || err != nil || len(page.Incidents) != 1 || page.Incidents[0].FireCount != 1 {
				t.Fatalf("write %d: after the retries %d results are counted and %d stored, with the incidents %+v; %v", write, counted, stored, page, err)
			}
			r.shut()
		}
	}
}

func TestConcurrentWritersEachGetTheirOwnReply(t *testing.T) {
	t.Parallel()
	r := startRig(t, vfs.NewMem(), rigEpoch, failingRule(""))
	var writers sync.WaitGroup
	var accepted atomic.Int64
	for writer := range 16 {
		writers.Go(func() {
			for i := range 50 {
				batch := []result.Result{failed(i)} // all writers send this one
				for j := range writer {
					batch = append(batch, failed(1000+10_000*writer+100*i+j))
				}
				out, err := r.try(batch...)
				if err != nil || out.Accepted+out.Duplicates != len(batch) || out.Duplicates > 1 {
					t.Errorf("%d results got %+v, %v", len(batch), out, err)
					return
				}
				accepted.Add(int64(out.Accepted))
			}
		})
	}
	writers.Wait()
	if counted, stored := r.failures(); counted != 50+50*120 || stored != counted || int(accepted.Load()) != counted {
		t.Errorf("%d were accepted, %d counted and %d stored", accepted.Load(), counted, stored)
	}
}

func TestRunsComeBackFromTheArchiveAfterARestart(t *testing.T) {
	t.Parallel()
	fs := vfs.NewMem()
	r := startRig(t, fs, rigEpoch, failingRule(""))
	r.send(result.Result{Subject: "bot", Run: "1", Case: "a", Pass: result.Passed}, result.Result{Subject: "bot", Run: "1", Case: "b", Pass: result.Failed})
	r.pass(15)
	r.shut()
	r = startRig(t, fs, r.Time().Add(48*time.Hour), failingRule(""))
	key := runs.Key{Scope: series.Scope{Subject: "bot"}, Name: "1"}
	if run, err := r.Runs.Get(t.Context(), key); err != nil || run.Passed != 1 || run.Failed != 1 {
		t.Fatalf("got %+v, %v", run, err)
	}
	if out := r.send(result.Result{Subject: "bot", Run: "1", Case: "b", Pass: result.Passed}); len(out.Events) != 1 || out.Events[0].Event != engine.Recovered {
		t.Errorf("the retried case gave %+v", out.Events)
	}
	if page, err := r.Runs.List(t.Context(), RunFilter{Limit: 10}); err != nil || len(page.Runs) != 1 || page.Runs[0].Passed != 2 {
		t.Errorf("got %+v, %v", page, err)
	}
}

func TestTheDuplicatesOfALostEntryHideNothingOfTheOneThatTakesItsNumber(t *testing.T) {
	r := startRig(t, vfs.NewMem(), rigEpoch.Add(time.Hour), failingRule("1"))
	var seq uint64
	r.Read(func(e *engine.Engine) { seq, _ = e.Position() })
	lost := archive.New(r.disk.Archive("default"))
	lost.Add(journal.Record{Seq: seq + 1, Time: rigEpoch}, &engine.Entry{Upload: &ingest.Upload{Count: 1}}, &engine.Output{Skipped: []int{0}})
	if err := lost.Flush(); err != nil {
		t.Fatal(err)
	}
	r.send(failed(1))
	if counted, stored := r.failures(); counted != 1 || stored != 1 {
		t.Errorf("%d are counted, and %d stored", counted, stored)
	}
}

func TestANewWindowRuleIsFilledFromTheJournal(t *testing.T) {
	t.Parallel()
	r := startRig(t, vfs.NewMem(), rigEpoch, engine.Settings{})
	r.send(failed(1), failed(2))
	r.send(failed(2), failed(3))
	r.pass(5)
	settings := failingRule("")
	settings.Rules[0].Over = "1h"
	if err := r.Configure(t.Context(), settings); err != nil {
		t.Fatal(err)
	}
	r.send(failed(4))
	testenv.WaitFor(t, "the window to be filled", func() (filled bool) {
		r.Read(func(e *engine.Engine) { filled = len(e.Rules.FillRequests()) == 0 })
		return filled
	})
	r.pass(2)
	if page, err := r.Incidents.List(IncidentFilter{Limit: 10}); err != nil || len(page.Incidents) != 1 || page.Incidents[0].Evidence.Value.Value != 4 {
		t.Errorf("got %+v, %v; want one incident of 4 failures", page, err)
	}
}

func TestWhyAtAPastTime(t *testing.T) {
	t.Parallel()
	r := startRig(t, vfs.NewMem(), rigEpoch, failingRule("3"))
	for run := range 200 { // enough for the early steps to be in the archive
		r.send(result.Result{Subject: "bot", Run: fmt.Sprint(run), Pass: result.VerdictOf(run%3 == 2)})
		r.pass(1)
	}
	for at, want := range map[time.Duration]string{
		-time.Hour:        "it had taken no step by 2025-12-31T23:00:00Z",
		90 * time.Second:  `Not firing: in run "1", failures is 1, above the limit of 0 (1 sample); the streak is 2 of 3`,
		101 * time.Minute: `Not firing: in run "101", failures is 0`,
	} {
		why, err := r.Rules.Why(Question{Question: engine.Question{Rule: "Failing", Limit: 1}, At: rigEpoch.Add(at), Steps: 50})
		if steps := min(50, max(0, int(at/time.Minute)+1)); err != nil || !strings.Contains(why.Explanation, want) || len(why.Groups[0].Steps) != steps {
			t.Errorf("at %s: got %q, %v; want %s and %d steps", at, why.Explanation, err, want, steps)
		}
	}
}

func TestAnEntryThatCannotBeAppliedStopsItsProjectAndKeepsItsJournal(t *testing.T) {
	t.Parallel()
	fs := vfs.NewMem()
	r := startRig(t, fs, rigEpoch, failingRule(""))
	r.send(failed(1))
	garbled := &ingest.Upload{Count: 1}
	garbled.Results.Batch = "\xff\xff\xff\xff"
	_, err := r.Submit(t.Context(), &engine.Entry{Upload: garbled})
	for range 2 {
		if _, later := r.try(failed(2)); !errors.Is(err, journal.ErrUnavailable) || later == nil || !strings.Contains(later.Error(), "has stopped at entry 3") {
			t.Fatalf("got %v and then %v", err, later)
		}
		r.shut()
		r = startRig(t, fs, rigEpoch, failingRule(""))
	}
	if page, err := r.Incidents.List(IncidentFilter{Limit: 10}); err != nil || len(page.Incidents) != 1 {
		t.Errorf("what came before is not there: %+v, %v", page, err)
	}
}
