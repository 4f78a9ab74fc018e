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

// client calls the API v2 of an external Alertmanager.
type client struct {
	base *url.URL
	// address is its URL with no password or query.
	address string
	http    *http.Client
	// clockLag is an upper bound on how far its clock is behind ours, from its Date header. It is
	// negative if its clock is ahead.
	clockLag *atomic.Int64
}

func newClient(external External, o Options) (client, error) {
	base, err := parseURL(string(external.URL))
	if err != nil {
		return client{}, err
	}
	httpClient, err := external.build(o)
	if err != nil {
		return client{}, err
	}
	httpClient.Timeout = notify.MinTimeout
	address := url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path}
	return client{base: base.JoinPath("api", "v2"), address: address.String(), http: httpClient, clockLag: &atomic.Int64{}}, nil
}

// clock allows for clock skew. By Alertmanager's clock, past has already passed, and fresh has not.
func (c client) clock() (past, fresh time.Time) {
	now, lag := time.Now(), time.Duration(c.clockLag.Load())
	return now.Add(-max(lag, 0)), now.Add(-min(lag, 0))
}

func (c client) postAlerts(ctx context.Context, alerts []model.Alert) error {
	body, err := json.Marshal(alerts)
	if err != nil {
		return err
	}
	request, err := newPost(ctx, c.base.JoinPath("alerts").String(), body)
	if err != nil {
		return err
	}
	return post(c.http, request, func(*http.Response) error { return nil }).Err()
}

// get decodes a response. It leaves into unchanged if the path is missing or forbidden, as it may
// be behind a gateway that only accepts alerts.
func (c client) get(ctx context.Context, path string, query url.Values, into any) error {
	u := c.base.JoinPath(path)
	u.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if again, _ := retrier.Check(response.StatusCode, nil); again {
		return errors.New(response.Status)
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		c.clockLag.Store(int64(time.Since(date)))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRequest))
	if err == nil && response.StatusCode == http.StatusOK {
		_ = json.Unmarshal(body, into)
	}
	return err
}

// fetchState reads the status and, if withMutes is set, the silences and inhibitions.
func (c client) fetchState(ctx context.Context, withMutes bool) (remoteState, error) {
	r := remoteState{at: time.Now()}
	var status struct {
		Uptime string `json:"uptime"`
		Config struct {
			Original string `json:"original"`
		} `json:"config"`
	}
	if err := c.get(ctx, "status", nil, &status); err != nil {
		return r, err
	}
	r.started = status.Uptime
	// Only the route and receivers are parsed, because the rest may be for another version.
	var file struct {
		Route     *config.Route          `yaml:"route"`
		Receivers []map[string]yaml.Node `yaml:"receivers"`
	}
	if yaml.Unmarshal([]byte(status.Config.Original), &file) == nil && file.Route != nil {
		r.route, r.tickets = dispatch.NewRoute(file.Route, nil), readTickets(file.Receivers)
	}
	if !withMutes {
		return r, nil
	}
	var err error
	if r.silences, err = c.silences(ctx); err != nil {
		return r, err
	}
	r.inhibitedBy, err = c.inhibitions(ctx)
	return r, err
}

func (c client) silences(ctx context.Context) (silences []remoteSilence, err error) {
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
	err = c.get(ctx, "silences", nil, &listed)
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

func (c client) inhibitions(ctx context.Context) (map[string][]string, error) {
	var listed []struct {
		Fingerprint string `json:"fingerprint"`
		Status      struct {
			InhibitedBy []string `json:"inhibitedBy"`
		} `json:"status"`
	}
	err := c.get(ctx, "alerts", url.Values{"active": {"false"}, "silenced": {"false"}, "filter": {labelNotice + `!=""`}}, &listed)
	inhibitedBy := map[string][]string{}
	for _, a := range listed {
		inhibitedBy[a.Fingerprint] = a.Status.InhibitedBy
	}
	return inhibitedBy, err
}
