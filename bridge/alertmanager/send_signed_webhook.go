package alertmanager

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"time"

	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
)

// signer sends a signed webhook. It reads its files at each use, so that
// rotating them needs no reload.
type signer struct {
	Webhook
	client *http.Client
}

type signedBody struct {
	SchemaVersion int                    `json:"schema_version"`
	Event         incident.DeliveryEvent `json:"event"`
	DeliveryID    string                 `json:"delivery_id"`
	Timestamp     time.Time              `json:"timestamp"`
	Incidents     []json.RawMessage      `json:"incidents"`
}

// standIn takes an incident's place for a test or a digest.
type standIn struct {
	ID       string           `json:"id"`
	URL      string           `json:"url"`
	Rule     model.LabelValue `json:"rule"`
	Kind     model.LabelValue `json:"kind"`
	Severity model.LabelValue `json:"severity"`
	Labels   model.LabelSet   `json:"labels"`
	OpenedAt result.Time      `json:"opened_at"`
	Summary  model.LabelValue `json:"summary"`
}

func newSigner(w Webhook, o Options) (*signer, error) {
	client, err := w.build(o)
	if err != nil {
		return nil, err
	}
	s := &signer{w, client}
	_, _, err = s.secrets()
	return s, err
}

func (s *signer) secrets() (url, key string, err error) {
	if url, err = readSecret("url", s.URL, s.URLFile); err != nil {
		return "", "", err
	}
	if _, err = parseURL(url); err != nil {
		return "", "", err
	}
	key, err = readSecret("secret", s.Secret, s.SecretFile)
	return url, key, err
}

func (s *signer) send(ctx context.Context, m *message) notify.NotifyVerdict {
	request, err := s.request(ctx, m)
	if err != nil {
		return notify.Unrecoverable(err, notify.DefaultReason)
	}
	return post(s.client, request, func(*http.Response) error { return nil })
}

func (s *signer) request(ctx context.Context, m *message) (*http.Request, error) {
	url, key, err := s.secrets()
	if err != nil {
		return nil, err
	}
	content := signedBody{SchemaVersion: 1, Event: eventOf(m.items), DeliveryID: m.id, Timestamp: time.Now().UTC().Truncate(time.Second)}
	for _, it := range m.items {
		content.Incidents = append(content.Incidents, describe(it))
	}
	body, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	request, err := newPost(ctx, url, body)
	if err != nil {
		return nil, err
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(body)
	request.Header.Set("X-Qualm-Event", string(content.Event))
	request.Header.Set("X-Qualm-Signature", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	return request, nil
}

func describe(it item) json.RawMessage {
	e, a := it.entry, it.alert
	if e.Incident != "" {
		if stored, ok := e.project.owner.Describe(e.Incident); ok {
			return stored
		}
	}
	data, _ := json.Marshal(standIn{ // Strings and times always encode.
		ID: e.ID, URL: a.GeneratorURL, Rule: a.Labels[model.AlertNameLabel], Kind: a.Labels[labelKind],
		Severity: a.Labels["severity"], Labels: a.Labels, OpenedAt: e.StartsAt, Summary: a.Annotations["summary"],
	})
	return data
}

func newPost(ctx context.Context, url string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err == nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("User-Agent", "qualm")
	}
	return request, err
}

var retrier = notify.Retrier{RetryCodes: []int{http.StatusTooManyRequests}}

// statusError is an answer outside 2xx.
type statusError struct {
	error
	status int
}

// post sends a request and judges the answer as Alertmanager's notifiers do.
// A 2xx answer is then put to check.
func post(client *http.Client, request *http.Request, check func(*http.Response) error) notify.NotifyVerdict {
	response, err := client.Do(request) //nolint:bodyclose // Drain closes it.
	if err != nil {
		return notify.Retry(0, err, notify.DefaultReason)
	}
	defer notify.Drain(response)
	retry, err := retrier.Check(response.StatusCode, response.Body)
	if err != nil {
		err = &statusError{err, response.StatusCode}
	} else {
		err = check(response)
	}
	switch {
	case retry:
		return notify.Retry(notify.ParseRetryAfter(response.Header, time.Now()), err, notify.DefaultReason)
	case err != nil:
		return notify.Unrecoverable(err, notify.DefaultReason)
	}
	return notify.Success()
}
