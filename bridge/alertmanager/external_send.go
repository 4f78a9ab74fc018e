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

// postAll posts alerts in batches, and reports whether Alertmanager could be reached.
func (s *sender) postAll(ctx context.Context, items []messageAlert, size int) bool {
	for batch := range slices.Chunk(items, size) {
		s.backend.n.mu.Lock()
		batch = slices.DeleteFunc(slices.Clone(batch), func(it messageAlert) bool { return !it.wanted.maySend() }) // The lease may expire between batches.
		s.backend.n.mu.Unlock()
		if len(batch) == 0 {
			continue
		}
		alerts := make([]model.Alert, len(batch))
		for i, it := range batch {
			alerts[i] = it.alert.Alert
		}
		stop := s.backend.n.metrics.startTimer(channelAlertmanager)
		err := s.postAlerts(ctx, alerts)
		stop()
		switch {
		case ctx.Err() != nil:
			return false
		case isInvalidAlert(err) && len(batch) > 1: // One bad alert must not hold up the others.
			if !s.postAll(ctx, batch, (len(batch)+1)/2) {
				return false
			}
		default:
			s.recordPost(batch, err)
			if err != nil && !isInvalidAlert(err) {
				return false
			}
		}
	}
	return true
}

// isInvalidAlert reports whether Alertmanager rejected the alerts themselves, so that others may
// still be accepted.
func isInvalidAlert(err error) bool {
	refusal, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, refusal.status)
}

// recordPost records how a post ended. Only an alert's first page and first recovery go into the
// delivery log.
func (s *sender) recordPost(batch []messageAlert, err error) {
	n := s.backend.n
	n.mu.Lock()
	defer n.mu.Unlock()
	if p := s.posted[batch[0].wanted]; p != nil && isInvalidAlert(err) {
		p.notBefore = time.Now().Add(resendInterval)
	}
	d := incident.Delivery{Channel: channelAlertmanager, Integration: s.base.Host, Status: incident.DeliveryAccepted}
	if err != nil {
		d.Status, d.Error = incident.DeliveryFailed, describeFailure(err)
	}
	n.metrics.attempts.WithLabelValues(d.Channel, string(d.Status)).Inc()
	attempt, log := s.failures.count(d.Status)
	if !log {
		return
	}
	d.Attempt = attempt
	if err != nil {
		n.options.Logger.Warn("Cannot post alerts", "alertmanager", s.base.Host, "attempt", d.Attempt, "err", d.Error)
	}
	type kind struct {
		receivers, detail string
		resolved          bool
	}
	changed := map[kind][]messageAlert{}
	for _, it := range batch {
		if p := s.posted[it.wanted]; p != nil && p.record(it, err == nil) {
			k := kind{strings.Join(s.remote.timing(it.wanted).receivers, ","), s.detail(it.wanted), it.resolved}
			changed[k] = append(changed[k], it)
		}
	}
	for k, items := range changed {
		d.ID, d.Receiver, d.Detail = messageID(s.base.Host, items), k.receivers, k.detail
		logDelivery(d, items)
	}
}

func (s *sender) detail(w *wantedAlert) string {
	if silences, _ := s.remote.silencedBy(w); len(silences) > 0 {
		return "silenced by " + strings.Join(silences, ", ")
	}
	return ""
}

// record updates the state after a post, and reports whether the post belongs in the delivery log.
func (p *postState) record(it messageAlert, accepted bool) (changed bool) {
	stage := incident.Paged
	if it.resolved {
		stage = incident.Closed
	}
	changed = p.logged < stage && it.wanted.lastReceipt < stage
	if !accepted {
		return changed
	}
	p.logged, p.last = stage, time.Now()
	if sender := it.alert.Annotations[annotationSender]; !it.resolved && sender != p.sender {
		p.sender, p.senderSince = sender, p.last
	}
	switch {
	case it.resolved && p.resolves == 0:
		p.resolved, p.resolves = p.last, 1
	case it.resolved:
		p.resolves++
	case p.fired.IsZero():
		p.fired = p.last
	}
	return changed
}
