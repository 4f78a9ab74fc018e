package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/service"
)

const (
	// maintenanceOffset puts maintenance just after each minute's tick.
	maintenanceOffset = 2 * time.Second
	heartbeatTimeout  = 20 * time.Second
	// stalledAfter is how old a project's last tick may be while it still counts as judging.
	stalledAfter = 2 * time.Minute
)

// runMaintenance runs maintain at once, and then each minute.
func (s *Server) runMaintenance(ctx context.Context) {
	for {
		s.maintain(ctx)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute + maintenanceOffset))):
		}
	}
}

// maintain applies retention, and sends the digest and the heartbeat.
func (s *Server) maintain(ctx context.Context) {
	s.mu.Lock()
	alerting := s.config.Alerting
	var projects []*service.Project
	for _, name := range s.served(s.config) {
		projects = append(projects, s.projects[name])
	}
	s.mu.Unlock()
	s.logFailure(ctx, "Applying retention failed", s.disk.Retain(s.RetentionTime, s.RetentionSize))
	for i := 0; alerting.Digest != nil && i < len(projects); i++ {
		at := alerting.Digest.Time
		s.logFailure(ctx, "Sending the digest failed", projects[i].Incidents.SendDigest(ctx, alerting.Digest.Receiver, at.Hour(), at.Minute()))
	}
	if alerting.HeartbeatURL != "" && !slices.ContainsFunc(projects, s.stalled) {
		s.logFailure(ctx, "Calling the heartbeat URL failed", s.sendHeartbeat(ctx, string(alerting.HeartbeatURL)))
	}
}

func (s *Server) logFailure(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil {
		s.Logger.Warn(message, "err", err)
	}
}

// stalled reports whether a project has stopped judging its rules.
func (s *Server) stalled(p *service.Project) bool {
	return p.Halted() != nil || p.Time().Sub(p.LastTick()) > stalledAfter
}

func (s *Server) sendHeartbeat(ctx context.Context, address string) (err error) {
	defer func() {
		if withAddress, ok := errors.AsType[*url.Error](err); ok { // the address is a secret
			err = withAddress.Err
		}
		if err != nil {
			s.heartbeatFailures.Inc()
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, heartbeatTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return nil
}
