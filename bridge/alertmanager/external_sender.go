package alertmanager

import (
	"context"
	"time"

	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
)

const (
	batchSize      = 256
	resendInterval = time.Minute
	// pollInterval is how often the API is read and changed annotations are posted.
	pollInterval = 5 * time.Second
	// updateGap is the minimum time between two posts of an alert. Alertmanager may apply closer
	// ones in the wrong order.
	updateGap = 250 * time.Millisecond
	// flushMargin is added to Alertmanager's timers before a message counts as sent.
	flushMargin = time.Second
)

// sender keeps one external Alertmanager in sync with the wanted alerts. Notifier.mu guards its state.
type sender struct {
	client
	backend *external
	wake    signal // for run
	pollNow signal // for poll

	remote   remoteState
	polled   bool // It has tried to read the API at least once.
	posted   map[*wantedAlert]*postState
	failures failureStreak
	jitter   time.Duration // added to the resendInterval of inherited alerts
}

// postState is what an Alertmanager has accepted of an alert.
type postState struct {
	fired, resolved time.Time // when it first accepted each
	last            time.Time
	notBefore       time.Time // after it was refused
	silenceEnded    time.Time // the end of the last silence after which it was resolved again
	stale           bool      // the alert has changed since
	resolves        int       // posts since resolved
	logged          incident.Stage
	done            bool // it has had time to send the recovery

	// These are for an inherited alert.
	sender      model.LabelValue // the annotation that it was posted with
	senderSince time.Time        // since when
	shared      bool             // Another qualm also posts it.
}

// inherit carries what an Alertmanager has accepted across a reload.
func (s *sender) inherit(previous []*sender) {
	for _, old := range previous {
		if old.base.String() == s.base.String() {
			s.remote, s.clockLag = old.remote, old.clockLag
			for w, p := range old.posted {
				s.posted[w] = new(*p)
			}
		}
	}
}

// poll reads the API in its own goroutine, so that a slow response delays no alert.
func (s *sender) poll(ctx context.Context) {
	n := s.backend.n
	for {
		n.mu.Lock()
		busy := len(s.posted) > 0
		n.mu.Unlock()
		r, err := s.fetchState(ctx, busy)
		n.mu.Lock()
		if err == nil {
			s.setRemoteState(r)
		}
		if err == nil || !s.polled {
			s.wake.raise()
		}
		s.polled = true
		n.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-s.pollNow:
		case <-time.After(pollInterval):
		}
	}
}

func (s *sender) setRemoteState(r remoteState) {
	if s.remote.started != "" && s.remote.started != r.started {
		for w, p := range s.posted { // It has restarted, and lost its alerts.
			s.posted[w] = &postState{logged: p.logged}
		}
	}
	s.remote = r
}

func (s *sender) run(ctx context.Context) {
	pauses := newBackoff(pollInterval)
	for ctx.Err() == nil {
		items, next := s.due()
		if len(items) == 0 {
			select {
			case <-ctx.Done():
			case <-s.wake:
			case <-time.After(time.Until(next)):
			}
		} else if s.postAll(ctx, items, batchSize) {
			pauses.Reset()
		} else {
			await(ctx, time.After(pauses.NextBackOff()))
		}
	}
}
