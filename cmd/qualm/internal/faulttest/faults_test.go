//go:build unix

package faulttest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/journal/journaltest"
	"github.com/qualm/qualm/bridge/testenv"
)

func TestNothingIsLostWhateverFailsOnOneMachine(t *testing.T) {
	w := newWorld(t)
	w.addReplica("")
	w.run(append(w.processFaults(), w.diskFaults(2)...))
}

func TestNothingIsLostWhateverFailsAmongReplicas(t *testing.T) {
	w := newWorld(t)
	master := testenv.Redis(t, "appendfsync always")
	w.redis = []*testenv.RedisServer{master, master.Follower(t, "appendfsync always"), master.Follower(t, "appendfsync always")}
	w.sentinel = master.Sentinel(t, 2)
	for range 3 {
		w.addReplica(w.sentinel.URL)
	}
	w.run(slices.Concat(w.processFaults(), w.diskFaults(1), w.replicaFaults()))
}

// world is the processes of one test.
type world struct {
	*testing.T
	random   *rand.Rand
	config   string
	receiver *testenv.Receiver
	replicas []*replica
	redis    []*testenv.RedisServer
	sentinel *testenv.RedisServer
	stores   []string // every directory that a replica has had
}

type replica struct {
	node
	*testenv.Process
	proxies []*journaltest.Proxy
	// mend ends the fault that it suffers, if any, which is due at mendAt.
	mend   func()
	mendAt time.Time
}

func setting(name string, fallback int) int {
	if value, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return value
	}
	return fallback
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, random: rand.New(rand.NewPCG(uint64(setting("QUALM_FAULT_SEED", 1)), 0)), receiver: testenv.NewReceiver(t)}
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "alertmanager.yml", fmt.Sprintf(`
route: {receiver: hook, group_by: [project, notice], group_wait: 50ms, group_interval: 200ms, repeat_interval: 100h}
receivers: [{name: hook, webhook_configs: [{url: %q}]}]`, w.receiver.URL))
	w.config = testenv.WriteFile(t, dir, "qualm.yml", `
alerting: {config_file: alertmanager.yml}
rules:
  - {alert: Failing, match: 'check="overall"', when: failures > 0}
  - {alert: Window, match: 'check="load"', over: 1m, when: score < 0.1, min_samples: 1}
  - {alert: Drift, match: 'check="load"', drift: {}}
  - {alert: Regression, match: 'check="load"', regression: {measure: pass_rate}}`)
	return w
}

func (w *world) addReplica(redisURL string) {
	r := &replica{node: node{
		Config: w.config, Storage: filepath.Join(w.TempDir(), "data"), Address: testenv.FreeAddress(w), Control: testenv.FreeAddress(w),
		RedisURL: redisURL, Proxies: map[string]string{},
	}}
	for _, server := range w.redis {
		proxy := journaltest.NewProxy(w, server.Address)
		r.proxies, r.Proxies[server.Address] = append(r.proxies, proxy), proxy.Address
	}
	described, _ := json.Marshal(r.node)
	r.Process = testenv.Start(w, testenv.Answers("http://"+r.Control+"/alive"), os.Args[0], "node", string(described))
	w.replicas, w.stores = append(w.replicas, r), append(w.stores, r.Storage)
}

func (r *replica) control(path string) string {
	body, _ := get("http://" + r.Control + path)
	return string(body)
}

func (w *world) set(r *replica, path string) {
	testenv.WaitFor(w, "a replica to take "+path, testenv.Answers("http://"+r.Control+path))
}

// fault is one kind of failure. Those of a replica last a while, beside later ones.
type fault struct {
	name    string
	weight  int
	longest time.Duration
	inflict func(*replica) (mend func())
}

func (w *world) processFaults() []fault {
	return []fault{
		{"kill", 6, time.Second, func(r *replica) func() { r.Kill(); return r.Restart }},
		{"pause", 5, 2 * lease, func(r *replica) func() {
			r.Signal(syscall.SIGSTOP)
			return func() { r.Signal(syscall.SIGCONT) }
		}},
		{"skew", 3, time.Second, func(r *replica) func() {
			w.set(r, fmt.Sprintf("/skew/%ds", w.random.IntN(1200)-600))
			return func() {}
		}},
	}
}

func (w *world) diskFaults(weight int) (faults []fault) {
	for _, state := range []string{diskLow, diskFull, diskSyncFails} {
		faults = append(faults, fault{"disk " + state, weight, time.Second, func(r *replica) func() {
			w.set(r, "/disk/"+state)
			return func() { w.set(r, "/disk/"+diskSound) }
		}})
	}
	return faults
}

func (w *world) replicaFaults() []fault {
	network := func(spoil func(*journaltest.Proxy)) func(*replica) func() {
		return func(r *replica) func() {
			for _, proxy := range r.proxies {
				spoil(proxy)
			}
			return func() {
				for _, proxy := range r.proxies {
					proxy.Mend()
				}
			}
		}
	}
	redis := func(inflict func(master *testenv.RedisServer)) func(*replica) func() {
		return func(*replica) func() {
			inflict(w.master())
			w.awaitRedis()
			return func() {}
		}
	}
	return []fault{
		{"lost replies", 5, 2 * lease, network((*journaltest.Proxy).LoseReplies)},
		{"cut replies", 5, time.Second, network(func(p *journaltest.Proxy) { p.CutAfter(w.random.IntN(20_000)) })},
		{"late replies", 3, time.Second, network(func(p *journaltest.Proxy) { p.Delay(time.Duration(w.random.IntN(300)) * time.Millisecond) })},
		{"new disk", 2, time.Second, func(r *replica) func() {
			r.Kill()
			old := filepath.Join(w.TempDir(), "old")
			if os.Rename(r.Storage, old) == nil { // it may not have got as far as making one
				w.stores = append(w.stores, old)
			}
			return r.Restart
		}},
		{"Redis restart", 1, 0, redis(func(*testenv.RedisServer) { w.redis[w.random.IntN(len(w.redis))].Restart() })},
		{"Redis failover", 1, 0, redis(w.failOver)},
	}
}

func (w *world) master() *testenv.RedisServer {
	for _, server := range w.redis {
		if w.sentinel.Says("address=" + server.Address + ",") {
			return server
		}
	}
	return nil
}

// failOver kills the master, or has Sentinel replace it while it still takes writes.
func (w *world) failOver(old *testenv.RedisServer) {
	killed := w.random.IntN(2) == 0
	if killed {
		old.Kill()
	} else {
		testenv.WaitFor(w, "Sentinel to start a failover", func() bool {
			return w.sentinel.Client.Do(w.Context(), "sentinel", "failover", "qualm").Err() == nil
		})
	}
	testenv.WaitFor(w, "a new master", func() bool { master := w.master(); return master != nil && master != old })
	if killed {
		old.Restart()
	}
	old.Follow(w, w.master()) // as Sentinel would after some more seconds
}

func (w *world) awaitRedis() {
	testenv.WaitFor(w, "Redis to replicate again", func() bool {
		master := w.master()
		return master != nil && !slices.ContainsFunc(w.redis, func(s *testenv.RedisServer) bool { return s != master && !s.Follows(master) })
	})
}

// victim picks the lease holder more often than its share.
func (w *world) victim() *replica {
	victim, aim := w.replicas[w.random.IntN(len(w.replicas))], w.random.IntN(3) == 0
	for _, r := range w.replicas {
		if aim && r.mend == nil && r.control("/holds") == "true" {
			return r
		}
	}
	return victim
}

// pass lets time go by, and mends what is due.
func (w *world) pass(d time.Duration) {
	for end := time.Now().Add(d); ; time.Sleep(10 * time.Millisecond) {
		for _, r := range w.replicas {
			if r.mend != nil && time.Now().After(r.mendAt) {
				r.mend()
				r.mend = nil
			}
		}
		if time.Now().After(end) {
			return
		}
	}
}

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(d) + 1))
}

func (w *world) run(faults []fault) {
	var deck []fault
	for _, f := range faults {
		deck = append(deck, slices.Repeat([]fault{f}, f.weight)...)
	}
	w.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	load, counts := startLoad(w), map[string]int{}
	defer load.abort()
	for n := range setting("QUALM_FAULTS", 16) {
		f := deck[w.random.IntN(len(deck))]
		if n < len(faults) { // every kind comes at least once
			f = faults[n]
		}
		r := w.victim()
		for r.mend != nil {
			w.pass(time.Until(r.mendAt) + w.upTo(300*time.Millisecond))
		}
		if n%4 == 0 { // or the faults would meet nothing but the retries of one request
			acked := load.acked.Load()
			testenv.WaitFor(w, "results to be taken again", func() bool { w.pass(0); return load.acked.Load() > acked })
		}
		r.mend = f.inflict(r)
		r.mendAt = time.Now().Add(w.upTo(f.longest))
		counts[f.name]++
		w.pass(w.upTo(400 * time.Millisecond))
		w.verifyLogs()
		if w.Failed() {
			return
		}
	}
	for _, r := range w.replicas {
		for r.mend != nil {
			w.pass(time.Until(r.mendAt))
		}
	}
	w.Logf("faults: %v", counts)
	load.finish()
	w.verify(load)
}
