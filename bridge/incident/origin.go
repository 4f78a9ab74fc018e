package incident

import (
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
)

// OriginLabel is the label that holds an alert's Origin. It has a prefix because
// `origin` alone is a name that people give their own labels.
const OriginLabel = "qualm_origin"

// Origin keeps alerts apart whose incidents have the same number: those of two
// installations, or of one before and after its store was put back in time.
type Origin struct {
	// Installation is drawn once for a project, and survives backup and restore.
	Installation string `cbor:"Installation"`
	// Epoch is drawn at each start and each change of lease holder, not only at a
	// restore: qualm cannot see that its volume was copied or rolled back. So
	// alerts of several epochs are wanted at one time.
	Epoch string `cbor:"Epoch"`
}

// String returns the label's value, which is empty for the zero Origin.
func (o Origin) String() string {
	if o == (Origin{}) {
		return ""
	}
	return o.Installation + "-" + o.Epoch
}

// ParseOrigin reads the label's value. Any other text gives the zero Origin.
func ParseOrigin(text string) Origin {
	installation, epoch, _ := strings.Cut(text, "-")
	if installation == "" || epoch == "" {
		return Origin{}
	}
	return Origin{installation, epoch}
}

// WithOrigin returns an alert's labels with those that tell where it comes from.
// As in Prometheus, an external label does not replace one that the alert has.
func WithOrigin(labels result.Labels, origin Origin, external result.Labels) result.Labels {
	all := slices.Clone(external)
	for _, l := range labels {
		all.Set(l.Name, l.Value)
	}
	if origin != (Origin{}) {
		all.Set(OriginLabel, origin.String())
	}
	return all
}
