package engine

import (
	"slices"

	"github.com/qualm/qualm/exporter/result"
)

// ConfigAge says how new a replica's configuration is. It is stored in the journal.
type ConfigAge struct {
	// Loaded is when the replica read it.
	Loaded result.Time `cbor:"1,keyasint"`
	// Chosen is when a person last showed that they want it: by changing its
	// files, or by a reload. A restart alone does not show that.
	Chosen result.Time `cbor:"2,keyasint"`
}

// configHistory keeps a replica with an older configuration from putting it back in force.
type configHistory struct {
	// Hash and Loaded are of the configuration in force.
	Hash   uint64
	Loaded result.Time
	// Replaced has the hashes of those before it, the latest last.
	Replaced []uint64
}

const maxReplacedConfigs = 100

// admit reports whether a configuration may be in force, and if so notes that it is.
// Files' times alone would not do: images and package stores set them to a fixed date.
func (h *configHistory) admit(hash uint64, age *ConfigAge) bool {
	switch {
	case hash == h.Hash:
		h.Loaded = max(h.Loaded, age.Chosen)
		return true
	case age.Loaded < h.Loaded: // it has missed a reload
		return false
	case slices.Contains(h.Replaced, hash) && age.Chosen < h.Loaded: // it has restarted with its old files
		return false
	}
	h.Replaced = append(h.Replaced[max(0, len(h.Replaced)+1-maxReplacedConfigs):], h.Hash)
	h.Hash, h.Loaded = hash, age.Loaded
	return true
}
