package alertmanager

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
)

func TestARemovedAlertmanagerGetsTrueEndsOnly(t *testing.T) {
	for name, remove := range map[string]func(*rig){
		"by a reload":            func(r *rig) { r.postTo("http://second") },
		"by a reload and a kill": func(r *rig) { r.postTo("http://second"); r.crash(time.Minute) },
		"by a restart":           func(r *rig) { r.config.Alertmanagers[0].URL = "http://second"; r.crash(0) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				first, second := r.standInAlertmanager("first"), r.standInAlertmanager("second")
				r.postTo("http://ana:hunter2@first")
				r.open("a")
				r.pass(time.Minute)
				remove(r)
				r.pass(time.Minute)
				r.open("b", "notice", "n2")
				r.pass(time.Hour)
				r.heard(first, "+a")
				r.end("a")
				r.pass(2 * tick)
				r.heard(first, "+a", "-a")
				r.heard(second, "+a", "+b", "-a")
				r.equal("resolution", []string{first.Messages()[1].Alerts[0].Annotations["resolution"]}, "recovered")

				r.crash(0)
				if known := r.store.knownAlertmanagers(); len(known) != 1 {
					t.Errorf("the store still has %v", known)
				}
				for _, record := range r.records {
					if bytes.Contains(record.Data, []byte("hunter2")) {
						t.Error("the password is stored")
					}
				}
			})
		})
	}
}

func TestACopyWithAnotherAlertmanagerEndsNothingInItsOriginals(t *testing.T) {
	withBackup(t, func(original, r *rig, team *testenv.Receiver) {
		r.standInAlertmanager("staging")
		r.records = slices.Clone(original.records)
		r.postTo("http://staging")
		r.end("old")
		r.pass(time.Hour)
		r.heard(team, "+old", "+later")
	})
}

func TestTheCriticalAlertOfAStoredIncidentIsNoOrphan(t *testing.T) {
	withBackup(t, func(original, r *rig, team *testenv.Receiver) {
		original.openHere("old-critical", "incident", "old", "notice", "old", "subject", "old", "severity", "critical")
		r.pass(2 * tick)
		r.must(original.Close())
		r.postTo("http://am")
		r.pass(2 * tick)
		r.equal("ends", transcript(team)[3:], "-later")
	})
}
