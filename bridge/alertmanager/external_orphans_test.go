package alertmanager

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	commoncfg "github.com/prometheus/common/config"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/testenv"
)

// standInAlertmanager serves Alertmanager's API at a host in fake time: an
// embedded one with no project, to which every alert is another program's.
func (r *rig) standInAlertmanager(host string) (team *testenv.Receiver) {
	team = r.hosts.receiver(host + "-team")
	am := newRig(r.TB)
	var err error
	am.Notifier, err = New(context.Background(), Options{Journal: am, httpOptions: []commoncfg.HTTPClientOption{
		commoncfg.WithDialContextFunc(r.hosts.dial), commoncfg.WithKeepAlivesDisabled(),
	}})
	r.must(err)
	am.embed(starter(r, Starter{Webhook: "http://" + host + "-team/"}))
	am.Start()
	r.Cleanup(func() { _ = am.Close() })
	r.hosts.hosts.Store(host, am.Handler())
	return team
}

func (r *rig) openHere(id string, pairs ...string) {
	r.open(id, append([]string{"notice", id, labelOrigin, r.Origin().String()}, pairs...)...)
}

// backUp returns a rig with a copy of the incidents and a new epoch, which is not yet started.
func (r *rig) backUp() *rig {
	r.mu.Lock()
	defer r.mu.Unlock()
	restored := newRig(r.TB)
	restored.hosts, restored.incidents, restored.owed = r.hosts, maps.Clone(r.incidents), maps.Clone(r.owed)
	restored.origin = incident.Origin{Installation: r.origin.Installation, Epoch: r.origin.Epoch + "r"}
	return restored
}

// withBackup has the incident "old" in the backup, and "later" only in the original.
func withBackup(t *testing.T, test func(original, restored *rig, team *testenv.Receiver)) {
	simulate(t, func(r *rig) {
		team := r.standInAlertmanager("am")
		r.origin = incident.Origin{Installation: "here", Epoch: "1"}
		r.postTo("http://am")
		r.openHere("old")
		r.pass(time.Minute)
		restored := r.backUp()
		r.openHere("later")
		r.pass(time.Minute)
		test(r, restored, team)
	})
}

func TestARestoreEndsLaterAlertsAndSaysThatItIsNoRecovery(t *testing.T) {
	withBackup(t, func(original, r *rig, team *testenv.Receiver) {
		r.must(original.Close())
		r.postTo("http://am")
		r.openHere("later", "subject", "reused")
		r.pass(2 * tick)
		r.heard(team, "+old", "+later", "+reused", "-later")
		end := team.Messages()[3].Alerts[0].Annotations
		r.equal("resolution", []string{end["resolution"]}, "orphaned")
		contains(r, end["summary"], "Not a recovery", "bot later")

		r.end("old")
		r.pass(tick)
		r.equal("then", transcript(team)[4:], "-old")
	})
}

func TestAnIncidentThatARestoreOpensAgainPagesAgain(t *testing.T) {
	withBackup(t, func(original, r *rig, team *testenv.Receiver) {
		original.end("old")
		r.pass(2 * tick)
		original.end("later")
		r.pass(2 * tick)
		r.must(original.Close())
		r.postTo("http://am")
		r.pass(time.Minute)
		r.end("old")
		r.pass(2 * tick)
		r.heard(team, "+old", "+later", "-old", "-later", "+old", "-old")
	})
}

func TestACopyEndsNothingThatItsOriginalStillPosts(t *testing.T) {
	withBackup(t, func(original, r *rig, team *testenv.Receiver) {
		r.postTo("http://am")
		r.pass(10 * time.Minute)
		r.end("old")
		r.bothKeepFiring(30 * time.Minute)
		original.end("old")
		r.pass(3 * tick)
		r.heard(team, "+old", "+later", "-old")
		r.equal("owed by the copy", r.stillOwed())
	})
}

// bothKeepFiring lets time pass, and fails unless the first Alertmanager always lists two alerts.
func (r *rig) bothKeepFiring(d time.Duration) {
	r.Helper()
	for range d / pollInterval {
		r.pass(pollInterval)
		listed, err := r.loaded.clients[0].incidentAlerts(context.Background(), "default")
		if err != nil || len(listed) != 2 {
			r.Fatalf("%d alerts fire after %s, %v", len(listed), time.Since(r.began), err)
		}
	}
}

func TestACopyWaitsForAnOriginalThatHasBeenAway(t *testing.T) {
	for name, absence := range map[string]func(original, r *rig){
		"the copy starts first": func(original, r *rig) {
			r.must(original.Close())
			r.pass(time.Hour)
			r.postTo("http://am")
		},
		"the network was down": func(original, r *rig) {
			r.postTo("http://am")
			r.pass(10 * time.Minute)
			r.end("old")
			am, _ := r.hosts.hosts.LoadAndDelete("am")
			r.must(original.Close())
			r.pass(time.Hour)
			r.hosts.hosts.Store("am", am)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withBackup(t, func(original, r *rig, _ *testenv.Receiver) {
				absence(original, r)
				r.bothKeepFiring(time.Minute)
				original.boot()
				r.bothKeepFiring(10 * time.Minute)
			})
		})
	}
}

func TestACopyEndsASharedAlertOnceItsOriginalIsGone(t *testing.T) {
	withBackup(t, func(original, r *rig, team *testenv.Receiver) {
		r.postTo("http://am")
		r.pass(10 * time.Minute)
		r.end("old")
		r.must(original.Close())
		r.pass(3 * tick)
		r.equal("ends", slices.Sorted(slices.Values(transcript(team)[2:])), "-later", "-old")
		r.equal("owed", r.stillOwed())
	})
}

func TestOnlyTheLeaseHolderEndsOrphans(t *testing.T) {
	withBackup(t, func(original, r *rig, team *testenv.Receiver) {
		r.must(original.Close())
		r.postTo("http://am")
		old, _ := r.Alert("old")
		r.Watch("default", []incident.Alert{old})
		r.pass(time.Hour)
		r.heard(team, "+old", "+later")
		r.must(r.Take(context.Background(), "default", []incident.Alert{old}, func() bool { return true }))
		r.pass(2 * tick)
		r.heard(team, "+old", "+later", "-later")
	})
}

func TestAnOpenIncidentThatIsNotYetWantedIsNoOrphan(t *testing.T) {
	withBackup(t, func(original, r *rig, team *testenv.Receiver) {
		r.must(original.Close())
		r.pass(time.Hour)
		clear(r.owed)
		r.postTo("http://am")
		r.pass(2 * tick)
		r.heard(team, "+old", "+later", "-later")
	})
}

func orphansInRealAlertmanager(t *testing.T) {
	original, am, team := withRealAlertmanager(t)
	for id, origin := range map[string]string{"kept": "here-1", "orphan": "here-1", "foreign": "there-1", "unmarked": ""} {
		original.open(id, labelOrigin, origin, "notice", id)
		original.waitUntilPaged(id)
	}
	original.must(original.Close())
	amtool(t, "--alertmanager.url", am.URL, "alert", "add", "alertname=ToneFell", "subject=elsewhere", "project=other", "incident=1", labelOrigin+"=here-1")
	team.Wait(t, 5)

	r := newRig(t)
	r.origin, r.abandonedAfter = incident.Origin{Installation: "here", Epoch: "2"}, time.Nanosecond
	r.incidents["kept"], _ = original.Alert("kept")
	r.owed["kept"] = true
	time.Sleep(time.Second) // Alertmanager tells its time in whole seconds.
	r.postTo(am.URL)
	end := team.Wait(t, 6)[5]
	r.equal("the end", []string{transcript(team)[5], end.Alerts[0].Annotations["resolution"]}, "-orphan", "orphaned")
	var listed []testenv.Alert
	r.must(json.Unmarshal([]byte(strings.NewReplacer(`"status":`, `"state":`).Replace(amtool(t, "--alertmanager.url", am.URL, "alert", "query", "-o", "json"))), &listed))
	var firing []string
	for _, a := range listed {
		firing = append(firing, a.Labels["subject"])
	}
	r.equal("firing", slices.Sorted(slices.Values(firing)), "elsewhere", "foreign", "kept", "unmarked")
}
