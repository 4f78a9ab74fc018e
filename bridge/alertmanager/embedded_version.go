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

// embeddedVersion is that of the Alertmanager which is linked in. Its code reads
// the version of the whole program, and so would claim qualm's for its own.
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
func withOwnVersion(stock http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v2/status" {
			stock.ServeHTTP(w, r)
			return
		}
		held := &heldBody{ResponseWriter: w}
		stock.ServeHTTP(held, r)
		var status models.AlertmanagerStatus
		if json.Unmarshal(held.body.Bytes(), &status) != nil || status.VersionInfo == nil { // a refusal
			_, _ = held.body.WriteTo(w)
			return
		}
		status.VersionInfo.Version = &embeddedVersion
		_ = json.NewEncoder(w).Encode(status)
	})
}

// heldBody lets the status line and the headers through.
type heldBody struct {
	http.ResponseWriter
	body bytes.Buffer
}

func (h *heldBody) Write(data []byte) (int, error) { return h.body.Write(data) }
