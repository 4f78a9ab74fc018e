package alertmanager

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/qualm/qualm/internal/usertext"
)

var (
	// Slack explains a refusal with a word such as invalid_payload. Any other
	// body is dropped, since many servers echo the request's path.
	httpRefusal = regexp.MustCompile(`(?s)unexpected status code (\d+)(: [a-z]+(?:_[a-z]+)+$)?`)
	pathLike    = regexp.MustCompile(`\S*/\S*`)
)

// describeFailure says why an attempt failed, without any part of the URL. It parses the error's
// text, which is all that Alertmanager's notifiers provide. Use the result only for display.
func describeFailure(err error) string {
	if found := httpRefusal.FindStringSubmatch(err.Error()); found != nil {
		return "HTTP " + found[1] + found[2]
	}
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return missing.Error()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer in time"
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "looking up the host: " + lookup.Err
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		err = network.Err
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return usertext.Cut(pathLike.ReplaceAllString(strings.ToValidUTF8(err.Error(), "?"), "<redacted>"), 300)
}
