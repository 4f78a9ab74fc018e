package bridge

import (
	"context"
	"errors"
	"fmt"

	"github.com/qualm/qualm/bridge/alertmanager"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/internal/usertext"
)

// RetryDelivery sends a logged delivery once more, and returns the new attempt.
func (p *Project) RetryDelivery(ctx context.Context, n *alertmanager.Notifier, id string) (incident.Delivery, error) {
	logged, err := p.Deliveries(DeliveryFilter{ID: id, Limit: 1})
	if err != nil {
		return incident.Delivery{}, err
	}
	if len(logged) == 0 {
		return incident.Delivery{}, &engine.Refusal{Problem: engine.NotFound, Message: fmt.Sprintf("there is no delivery %s in this project", usertext.Quote(id))}
	}
	attempt, err := n.Retry(ctx, p.Name, logged[0])
	if errors.Is(err, alertmanager.ErrCannotRetry) {
		err = &engine.Refusal{Problem: engine.Conflict, Message: err.Error()}
	}
	return attempt, err
}
