package alertmanager

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/alertmanager/notify"

	"github.com/qualm/qualm/bridge/incident"
)

func TestASendThatCannotBeEndedIsTriedSeldom(t *testing.T) {
	simulate(t, func(r *rig) {
		r.standard()
		var sends atomic.Int32
		var well atomic.Bool
		hangUp := make(chan struct{})
		defer close(hangUp)
		stuck := &integration{channel: channelWebhook, send: func(context.Context, *message) notify.NotifyVerdict {
			sends.Add(1)
			if !well.Load() {
				<-hangUp
			}
			return notify.Success()
		}}
		sentWithin := func(d time.Duration) (sent int) {
			for end := time.Now().Add(d); time.Now().Before(end); r.pass(30 * time.Second) {
				if r.send(stuck, message{}, time.Minute).status == incident.DeliverySent {
					sent++
				}
			}
			return sent
		}
		if sent := sentWithin(time.Hour); sent > 0 || sends.Load() > maxHung+6 {
			r.Errorf("in an hour, %d sends began and %d worked", sends.Load(), sent)
		}
		well.Store(true)
		if sent := sentWithin(hungPause + 5*time.Minute); sent < 8 {
			r.Errorf("only %d were sent after the server was back", sent)
		}
	})
}
