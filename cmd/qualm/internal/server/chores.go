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
	// choreOffset puts the chores just after each minute's tick.
	choreOffset      = 2 * time.Second
	heartbeatTimeout = 20 * time.Second
	// stalledAfter is how old a project's last tick may be while it still counts as judging.
	stalledAfter = 2 * time.Minute
)

// keepDoingChores does them at once, and then each minute.
func (s *Server) keepDoingChores(ctx context.Context) {
	for {
		s.doChores(ctx)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute + choreOffset))):
		}
	}
}

// doChores applies retention, and sends the digest and the heartbeat.
func (s *Server) doChores(ctx context.Context) {
	s.mu.Lock()
	alerting := s.config.Alerting
	var projects []*service.Project
	for _, name := range s.served(s.config) {
		projects = append(projects, s.projects[name])
	}
	s.mu.Unlock()
	s.complain(ctx, "Applying retention failed", s.disk.Retain(s.RetentionTime, s.RetentionSize))
	for i := 0; alerting.Digest != nil && i < len(projects); i++ {
		at := alerting.Digest.Time
		s.complain(ctx, "Sending the digest failed", projects[i].Incidents.SendDigest(ctx, alerting.Digest.Receiver, at.Hour(), at.Minute()))
	}
	if alerting.HeartbeatURL != "" && !slices.ContainsFunc(projects, s.stalled) {
		s.complain(ctx, "Calling the heartbeat URL failed", s.beat(ctx, string(alerting.HeartbeatURL)))
	}
}

func (s *Server) complain(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil {
		s.Logger.Warn(message, "err", err)
	}
}

// stalled reports whether a project has stopped judging its rules.
func (s *Server) stalled(p *service.Project) bool {
	return p.Halted() != nil || p.Time().Sub(p.LastTick()) > stalledAfter
}

func (s *Server) beat(ctx context.Context, address string) (err error) {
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
