package alertmanager

import (
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/incident"
)

func TestARemovedAlertmanagerGetsTrueEndsOnly(t *testing.T) {
	simulate(t, func(r *rig) {
		first, second := r.standInAlertmanager("first"), r.standInAlertmanager("second")
		r.postTo("http://first")
		r.open("a")
		r.pass(time.Minute)
		r.postTo("http://second")
		r.pass(time.Minute)
		r.open("b", "notice", "n2")
		r.pass(time.Hour)
		r.heard(first, "+a")
		r.end("a")
		r.pass(2 * tick)
		r.heard(first, "+a", "-a")
		r.heard(second, "+a", "+b", "-a")
	})
}

func TestAnAlertmanagerThatComesBackGetsTheEndsThatItMissed(t *testing.T) {
	simulate(t, func(r *rig) {
		first := r.standInAlertmanager("first")
		r.standInAlertmanager("second")
		r.origin = incident.Origin{Installation: "here", Epoch: "1"}
		r.postTo("http://first")
		r.openHere("a")
		r.pass(time.Minute)
		r.postTo("http://second")
		r.crash(0)
		r.end("a")
		r.pass(time.Hour)
		r.heard(first, "+a")
		r.postTo("http://first")
		r.pass(2 * tick)
		r.heard(first, "+a", "-a")
		r.equal("resolution", []string{first.Messages()[1].Alerts[0].Annotations["resolution"]}, "recovered")
	})
}
