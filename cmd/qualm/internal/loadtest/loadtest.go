// Package loadtest sends load to a running server. Its benchmark knows qualm
// only by its commands and by HTTP, so it can compare any two builds.
package loadtest

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Requests is a numbered sequence of POST requests.
type Requests struct {
	// Senders is how many requests are in flight at a time.
	Senders   int
	MediaType string
	URL       func(n int) string
	// AppendBody appends the body of the nth request.
	AppendBody func(body []byte, n int, random *rand.Rand) []byte
}

// Send makes the requests with numbers in [from, to). Any answer but a success fails the test.
func (r Requests) Send(t testing.TB, from, to int) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: r.Senders}, Timeout: time.Minute}
	defer client.CloseIdleConnections()
	var next atomic.Int64
	next.Store(int64(from))
	var senders sync.WaitGroup
	for range r.Senders {
		senders.Go(func() {
			var body []byte
			for n := int(next.Add(1) - 1); n < to && !t.Failed(); n = int(next.Add(1) - 1) {
				// The seed is the request's number, so every server gets the same bodies.
				body = r.AppendBody(body[:0], n, rand.New(rand.NewPCG(uint64(n), 0)))
				r.post(t, client, r.URL(n), body)
			}
		})
	}
	senders.Wait()
}

func (r Requests) post(t testing.TB, client *http.Client, url string, body []byte) {
	response, err := client.Post(url, r.MediaType, bytes.NewReader(body))
	if err != nil {
		t.Error(err)
		return
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode/100 != 2 {
		t.Error(response.Status, string(answer), err)
	}
}

var words = strings.Fields("the answer reply customer policy refund follows ignores cites polite curt correct wrong missing order delivery " +
	"apology context source claim supported tone question partly fully clear vague and but because with without")

// AppendWords appends random words until the text is at least size bytes long.
func AppendWords(text []byte, size int, random *rand.Rand) []byte {
	for len(text) < size {
		text = append(text, words[random.IntN(len(words))]...)
		text = append(text, ' ')
	}
	return text
}
