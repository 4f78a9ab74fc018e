package alertmanager

import (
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

// placeholderIncident stands for a test or a digest in the list of incidents.
type placeholderIncident struct {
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
	httpClient, err := w.build(o)
	if err != nil {
		return nil, err
	}
	s := &signer{w, httpClient}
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
	content := signedBody{SchemaVersion: 1, Event: eventOf(m.alerts), DeliveryID: m.id, Timestamp: time.Now().UTC().Truncate(time.Second)}
	for _, it := range m.alerts {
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

func describe(it messageAlert) json.RawMessage {
	w, a := it.wanted, it.alert
	if w.Incident != "" {
		if stored, ok := w.project.owner.Describe(w.Incident); ok {
			return stored
		}
	}
	data, _ := json.Marshal(placeholderIncident{ // Strings and times always encode.
		ID: w.ID, URL: a.GeneratorURL, Rule: a.Labels[model.AlertNameLabel], Kind: a.Labels[labelKind],
		Severity: a.Labels["severity"], Labels: a.Labels, OpenedAt: w.StartsAt, Summary: a.Annotations["summary"],
	})
	return data
}
