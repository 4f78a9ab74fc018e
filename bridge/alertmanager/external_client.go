package alertmanager

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/prometheus/alertmanager/api/v2/models"
	"github.com/prometheus/alertmanager/config"
	"github.com/prometheus/alertmanager/dispatch"
	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

// endpoint is the API v2 of an external Alertmanager.
type endpoint struct {
	base   *url.URL
	client *http.Client
	// lag is the most that its clock is behind ours, from its Date header.
	// Negative means that it is ahead.
	lag *atomic.Int64
}

func newEndpoint(c External, o Options) (endpoint, error) {
	base, err := parseURL(string(c.URL))
	if err != nil {
		return endpoint{}, err
	}
	client, err := c.build(o)
	if err != nil {
		return endpoint{}, err
	}
	client.Timeout = notify.MinTimeout
	return endpoint{base: base.JoinPath("api", "v2"), client: client, lag: &atomic.Int64{}}, nil
}

// clock returns a time that has surely come for Alertmanager, and one that it
// will not find old.
func (e endpoint) clock() (past, fresh time.Time) {
	now, lag := time.Now(), time.Duration(e.lag.Load())
	return now.Add(-max(lag, 0)), now.Add(-min(lag, 0))
}

func (e endpoint) postAlerts(ctx context.Context, alerts []model.Alert) error {
	body, err := json.Marshal(alerts)
	if err != nil {
		return err
	}
	request, err := newPost(ctx, e.base.JoinPath("alerts").String(), body)
	if err != nil {
		return err
	}
	return post(e.client, request, func(*http.Response) error { return nil }).Err()
}

// get leaves into as it is if the call is missing or forbidden, as it may be
// behind a gateway that only takes alerts.
func (e endpoint) get(ctx context.Context, path string, query url.Values, into any) error {
	u := e.base.JoinPath(path)
	u.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if again, _ := retrier.Check(response.StatusCode, nil); again {
		return errors.New(response.Status)
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		e.lag.Store(int64(time.Since(date)))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRequest))
	if err == nil && response.StatusCode == http.StatusOK {
		_ = json.Unmarshal(body, into)
	}
	return err
}

// view is what an external Alertmanager's API told at one time.
type view struct {
	at          time.Time
	started     string                   // It changes with each restart.
	route       *dispatch.Route          // nil if it shows none
	tickets     map[string]remoteTickets // by receiver
	silences    []remoteSilence
	inhibitedBy map[string][]string // by fingerprint
}

type remoteSilence struct {
	id       string
	matchers labels.Matchers
	active   bool
	end      time.Time
}

// look asks for the status and, if there are alerts to mind, for what mutes them.
func (e endpoint) look(ctx context.Context, withMutes bool) (view, error) {
	v := view{at: time.Now()}
	var status struct {
		Uptime string `json:"uptime"`
		Config struct {
			Original string `json:"original"`
		} `json:"config"`
	}
	if err := e.get(ctx, "status", nil, &status); err != nil {
		return v, err
	}
	v.started = status.Uptime
	// Little but the route is read, since the rest may be of another version.
	var file struct {
		Route     *config.Route          `yaml:"route"`
		Receivers []map[string]yaml.Node `yaml:"receivers"`
	}
	if yaml.Unmarshal([]byte(status.Config.Original), &file) == nil && file.Route != nil {
		v.route, v.tickets = dispatch.NewRoute(file.Route, nil), readTickets(file.Receivers)
	}
	if !withMutes {
		return v, nil
	}
	var err error
	if v.silences, err = e.silences(ctx); err != nil {
		return v, err
	}
	v.inhibitedBy, err = e.inhibitions(ctx)
	return v, err
}

func (e endpoint) silences(ctx context.Context) (silences []remoteSilence, err error) {
	var listed []struct {
		ID     string `json:"id"`
		Status struct {
			State string `json:"state"`
		} `json:"status"`
		EndsAt   time.Time `json:"endsAt"`
		Matchers []struct {
			Name    string `json:"name"`
			Value   string `json:"value"`
			IsRegex bool   `json:"isRegex"`
			IsEqual *bool  `json:"isEqual"`
		} `json:"matchers"`
	}
	err = e.get(ctx, "silences", nil, &listed)
	for _, l := range listed {
		s := remoteSilence{id: l.ID, active: l.Status.State == models.SilenceStatusStateActive, end: l.EndsAt}
		for _, m := range l.Matchers {
			if matcher, err := labels.NewMatcher(matchType(m.IsEqual == nil || *m.IsEqual, m.IsRegex), m.Name, m.Value); err == nil {
				s.matchers = append(s.matchers, matcher)
			}
		}
		if l.Status.State != models.SilenceStatusStatePending && len(s.matchers) == len(l.Matchers) {
			silences = append(silences, s)
		}
	}
	return silences, err
}

func matchType(equal, regex bool) labels.MatchType {
	switch {
	case equal && regex:
		return labels.MatchRegexp
	case regex:
		return labels.MatchNotRegexp
	case equal:
		return labels.MatchEqual
	}
	return labels.MatchNotEqual
}

func (e endpoint) inhibitions(ctx context.Context) (map[string][]string, error) {
	var listed []struct {
		Fingerprint string `json:"fingerprint"`
		Status      struct {
			InhibitedBy []string `json:"inhibitedBy"`
		} `json:"status"`
	}
	err := e.get(ctx, "alerts", url.Values{"active": {"false"}, "silenced": {"false"}, "filter": {labelNotice + `!=""`}}, &listed)
	inhibitedBy := map[string][]string{}
	for _, a := range listed {
		inhibitedBy[a.Fingerprint] = a.Status.InhibitedBy
	}
	return inhibitedBy, err
}

// routes returns the routes that take an alert, if Alertmanager shows them.
func (v view) routes(labels model.LabelSet) []*dispatch.Route {
	if v.route == nil {
		return nil
	}
	return v.route.Match(labels)
}

// timing is how an Alertmanager's routes treat an alert.
type timing struct {
	receivers []string
	// page is how long the alert must fire to be sure of a flush.
	page time.Duration
	// recovery is the longest that its end may wait for one.
	recovery time.Duration
}

// timing falls back on Alertmanager's default group_wait where it shows no route.
func (v view) timing(e *entry) (t timing) {
	if v.route == nil {
		return timing{page: dispatch.DefaultRouteOpts.GroupWait, recovery: dispatch.DefaultRouteOpts.GroupWait}
	}
	for _, r := range v.routes(v.labelsFor(e)) {
		o := r.RouteOpts
		t.receivers = append(t.receivers, o.Receiver)
		t.page, t.recovery = max(t.page, o.GroupWait), max(t.recovery, o.GroupInterval)
		ownNumber := groupsByNumber(&o) && (groupsBy(&o, labelOrigin) || !e.project.numbersClash)
		if ownGroup := o.GroupByAll || (!e.Short && ownNumber); !ownGroup {
			t.page = max(t.page, o.GroupInterval) // It may join an older group, which has done its waiting.
		}
	}
	return t
}

// silencedBy lists the active silences of an alert, and when the last of the others ended.
func (v view) silencedBy(e *entry) (active []string, lifted time.Time) {
	for _, s := range v.silences {
		switch {
		case !s.matchers.Matches(e.labels):
		case s.active:
			active = append(active, s.id)
		case s.end.After(lifted):
			lifted = s.end
		}
	}
	return active, lifted
}
