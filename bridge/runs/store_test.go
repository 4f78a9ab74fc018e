package runs

import (
	"slices"
	"testing"
	"time"

	"github.com/qualm/qualm/exporter/result"
)

var epoch = result.At(time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC))

func TestWhenAnOpenRunIsDue(t *testing.T) {
	for _, c := range []struct {
		name   string
		shards []Shard
		want   time.Duration
	}{
		{"no shards", nil, time.Minute},
		{"all shards", []Shard{{2, 2}, {1, 2}}, time.Minute},
		{"one shard twice", []Shard{{1, 2}, {1, 2}}, shardWait},
		{"a new number of shards", []Shard{{1, 3}, {2, 2}}, shardWait},
	} {
		s := &Store{}
		s.Init()
		run := s.Open(Key{Name: "n1"})
		for _, shard := range c.shards {
			run.AddShard(shard)
		}
		s.Await(run, epoch, time.Minute)
		early, onTime := s.TakeDue(epoch.Add(c.want-time.Second)), s.TakeDue(epoch.Add(c.want))
		if len(early) != 0 || len(onTime) != 1 {
			t.Errorf("%s: %d were due before %s, and %d then", c.name, len(early), c.want, len(onTime))
		}
	}
}

func TestOnlyTheLatestCopyOfAnEvictedRunIsRevived(t *testing.T) {
	s, key := &Store{}, Key{Name: "done"}
	s.Init()
	s.Open(Key{Name: "open"})
	run := s.Open(key)
	s.Update(run, func() { run.Open, run.Touched, run.Ref = false, epoch, Ref{Order: 1, Began: epoch} })
	s.EvictIdle(epoch.Add(keptInMemoryFor))
	if s.Get(key) == nil {
		t.Fatal("the run was evicted early")
	}

	later := epoch.Add(time.Hour)
	s.EvictIdle(later)
	if refs := s.ToRevive([]Key{key}, epoch); len(s.InMemory) != 1 || s.CountOpen() != 1 || !slices.Equal(refs, []Ref{run.Ref}) {
		t.Fatalf("%d runs are in memory, %d are open, and the archive has %v", len(s.InMemory), s.CountOpen(), refs)
	}
	stale := *run
	s.Revive(run, later)
	s.EvictIdle(later.Add(time.Hour))
	s.Revive(&stale, later)
	if s.Get(key) != nil {
		t.Fatal("an earlier copy was revived")
	}
	s.Expire(epoch + 1)
	if _, ref := s.Find(key); ref != (Ref{}) {
		t.Errorf("an expired run is still at %v", ref)
	}
}

func TestParsingAShard(t *testing.T) {
	for text, valid := range map[string]bool{"2/4": true, "4/4": true, "0/4": false, "5/4": false, "2/4x": false, "2": false, "1/10001": false} {
		if err := new(Shard).Set(text); (err == nil) != valid {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
