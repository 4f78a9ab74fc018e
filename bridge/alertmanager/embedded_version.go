package alertmanager

import (
	"bytes"
	"encoding/json"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/prometheus/alertmanager/api/v2/models"
	"github.com/prometheus/alertmanager/notify"
)

// embeddedVersion is the version of the linked Alertmanager. Its code reads the version of the
// whole program, and so would report qualm's.
var embeddedVersion = moduleVersion("github.com/prometheus/alertmanager")

func init() { notify.UserAgentHeader = "Alertmanager/" + embeddedVersion }

func moduleVersion(path string) string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == path {
				return strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	return ""
}

// withOwnVersion corrects the version in the API's status, which amtool compares with its own.
func withOwnVersion(upstream http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v2/status" {
			upstream.ServeHTTP(w, r)
			return
		}
		buffered := &bufferedBody{ResponseWriter: w}
		upstream.ServeHTTP(buffered, r)
		var status models.AlertmanagerStatus
		if json.Unmarshal(buffered.body.Bytes(), &status) != nil || status.VersionInfo == nil { // a refusal
			_, _ = buffered.body.WriteTo(w)
			return
		}
		status.VersionInfo.Version = &embeddedVersion
		_ = json.NewEncoder(w).Encode(status)
	})
}

// bufferedBody buffers the body, and passes the status and headers through.
type bufferedBody struct {
	http.ResponseWriter
	body bytes.Buffer
}

func (h *bufferedBody) Write(data []byte) (int, error) { return h.body.Write(data) }
