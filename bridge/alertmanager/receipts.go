package alertmanager

import (
	"context"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
)

// lastStage is the receipt after which the alert is no longer wanted.
func (w *wantedAlert) lastStage() incident.Stage {
	if w.Short {
		return incident.Paged
	}
	return incident.Closed
}

// issueReceiptsTo issues the receipts up to a stage, each once.
func (w *wantedAlert) issueReceiptsTo(stage incident.Stage) {
	for w.lastReceipt < min(stage, w.lastStage()) && w.maySend() {
		w.lastReceipt++
		w.project.receipts = append(w.project.receipts, incident.Receipt{Alert: w.ID, Stage: w.lastReceipt})
		w.project.unreported.raise()
	}
}

// markUnrouted handles an alert that no integration would get. An open incident gets no receipt,
// so that it is announced once there is a receiver.
func (w *wantedAlert) markUnrouted() {
	w.unrouted = true
	if w.Short || w.ended() {
		w.issueReceiptsTo(incident.Closed)
	}
}

// report hands the project its receipts and deliveries.
func (p *project) report(ctx context.Context) error {
	n := p.n
	n.mu.Lock()
	receipts, deliveries, term := slices.Clone(p.receipts), slices.Clone(p.deliveries), p.term
	n.mu.Unlock()
	if len(receipts)+len(deliveries) == 0 {
		return nil
	}
	// Commit the log first. After a crash, a receipt without its log entry would make a muted page
	// look sent.
	if err := n.store.commit(ctx); err != nil {
		return err
	}
	if err := p.owner.Report(ctx, receipts, deliveries); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if p.term != term {
		receipts = nil
	}
	p.receipts = slices.Delete(p.receipts, 0, len(receipts))
	p.deliveries = slices.Delete(p.deliveries, 0, len(deliveries))
	var done []model.Fingerprint
	for _, receipt := range receipts {
		w := p.alerts[receipt.Alert]
		if w == nil {
			continue
		}
		w.Paged = true
		if receipt.Stage < w.lastStage() {
			n.backend.update(w, w.ended())
			continue
		}
		n.backend.forget(w)
		delete(p.alerts, w.ID)
		delete(n.alerts, w.id)
		done = append(done, w.id)
	}
	n.store.forget(done)
	return nil
}

// countPending counts the alerts whose page or recovery has not been sent yet.
func (n *Notifier) countPending() (count float64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, w := range n.alerts {
		if !w.unrouted && w.maySend() && (w.lastReceipt < incident.Paged || (w.ended() && w.lastReceipt < incident.Closed)) {
			count++
		}
	}
	return count
}
