package alertmanager

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
)

// postAll reports whether Alertmanager could be reached.
func (s *sender) postAll(ctx context.Context, items []item, size int) bool {
	for batch := range slices.Chunk(items, size) {
		s.backend.n.mu.Lock()
		batch = slices.DeleteFunc(slices.Clone(batch), func(it item) bool { return !it.entry.sends() }) // A lease may pass between batches.
		s.backend.n.mu.Unlock()
		if len(batch) == 0 {
			continue
		}
		alerts := make([]model.Alert, len(batch))
		for i, it := range batch {
			alerts[i] = it.alert.Alert
		}
		stop := s.backend.n.metrics.time(channelAlertmanager)
		err := s.postAlerts(ctx, alerts)
		stop()
		switch {
		case ctx.Err() != nil:
			return false
		case refusesContent(err) && len(batch) > 1: // One bad alert must not hold up the others.
			if !s.postAll(ctx, batch, (len(batch)+1)/2) {
				return false
			}
		default:
			if s.record(batch, err); err != nil && !refusesContent(err) {
				return false
			}
		}
	}
	return true
}

// refusesContent reports whether Alertmanager found fault with the alerts, so that others may still pass.
func refusesContent(err error) bool {
	refusal, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, refusal.status)
}

// record notes how a post ended. Only an alert's first page and first recovery
// go into the delivery log.
func (s *sender) record(batch []item, err error) {
	n := s.backend.n
	n.mu.Lock()
	defer n.mu.Unlock()
	if p := s.posted[batch[0].entry]; p != nil && refusesContent(err) {
		p.notBefore = time.Now().Add(resendInterval)
	}
	d := incident.Delivery{Channel: channelAlertmanager, Integration: s.base.Host, Status: incident.DeliveryAccepted}
	if err != nil {
		d.Status, d.Error = incident.DeliveryFailed, describeFailure(err)
	}
	n.metrics.attempts.WithLabelValues(d.Channel, string(d.Status)).Inc()
	var log bool
	if d.Attempt, log = s.streak.count(d.Status); !log {
		return
	} else if err != nil {
		n.options.Logger.Warn("Cannot post alerts", "alertmanager", s.base.Host, "attempt", d.Attempt, "err", d.Error)
	}
	type kind struct {
		receivers, detail string
		resolved          bool
	}
	news := map[kind][]item{}
	for _, it := range batch {
		if p := s.posted[it.entry]; p != nil && p.note(it, err == nil) {
			k := kind{strings.Join(s.view.timing(it.entry).receivers, ","), s.detail(it.entry), it.resolved}
			news[k] = append(news[k], it)
		}
	}
	for k, items := range news {
		d.ID, d.Receiver, d.Detail = messageID(s.base.Host, items), k.receivers, k.detail
		logDelivery(d, items)
	}
}

func (s *sender) detail(e *entry) string {
	if silences, _ := s.view.silencedBy(e); len(silences) > 0 {
		return "silenced by " + strings.Join(silences, ", ")
	}
	return ""
}

// note records a post of the alert, and reports whether it was news.
func (p *posted) note(it item, accepted bool) (news bool) {
	stage := incident.Paged
	if it.resolved {
		stage = incident.Closed
	}
	news = p.logged < stage && it.entry.reached < stage
	if !accepted {
		return news
	}
	p.logged, p.last = stage, time.Now()
	if sender := it.alert.Annotations[annotationSender]; !it.resolved && sender != p.sender {
		p.sender, p.signed = sender, p.last
	}
	switch {
	case it.resolved && p.resolves == 0:
		p.resolved, p.resolves = p.last, 1
	case it.resolved:
		p.resolves++
	case p.fired.IsZero():
		p.fired = p.last
	}
	return news
}
