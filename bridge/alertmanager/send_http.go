package alertmanager

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/prometheus/alertmanager/notify"
)

func newPost(ctx context.Context, url string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err == nil {
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("User-Agent", "qualm")
	}
	return request, err
}

var retrier = notify.Retrier{RetryCodes: []int{http.StatusTooManyRequests}}

// statusError is a response whose status is not 2xx.
type statusError struct {
	error
	status int
}

// post sends a request and classifies the response as Alertmanager's notifiers do. It calls check
// on a 2xx response.
func post(httpClient *http.Client, request *http.Request, check func(*http.Response) error) notify.NotifyVerdict {
	response, err := httpClient.Do(request) //nolint:bodyclose // Drain closes it.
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
