package engine

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/qualm/qualm/exporter/series"
)

// Hosts and releases differ in what they know of a time zone, and a day that
// began an hour apart would give replicas, or a replay, other incidents. So the
// settings carry the zone's rules, and the engine uses no others.

var zoneRulesUntil = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

// WithZoneRules returns the settings with the rules that this process has for their time zone.
func (s Settings) WithZoneRules() Settings {
	s.ZoneRules = nil
	if zone := s.calendar().Zone; zone != time.UTC {
		s.ZoneRules = encodeZone(zone)
	}
	return s
}

func (s *Settings) calendar() series.Calendar {
	zone, err := time.LoadLocation(s.Timezone)
	if s.ZoneRules != nil {
		zone, err = time.LoadLocationFromTZData(s.Timezone, s.ZoneRules)
	}
	if err != nil { // the configuration was checked, and the binary carries the zones
		zone = time.UTC
	}
	return series.Calendar{Zone: zone}
}

// encodeZone writes a zone's offsets as a TZif file (RFC 8536) with 64-bit times. The standard library can only read those.
func encodeZone(zone *time.Location) []byte {
	var times, kinds, offsets []byte
	var known []int
	for at := time.Unix(0, 0).In(zone); at.Before(zoneRulesUntil); at = nextChange(at) {
		_, offset := at.Zone()
		if !slices.Contains(known, offset) {
			known = append(known, offset)
			offsets = append(binary.BigEndian.AppendUint32(offsets, uint32(offset)), 0, 0)
		}
		times = binary.BigEndian.AppendUint64(times, uint64(at.Unix()))
		kinds = append(kinds, byte(slices.Index(known, offset)))
	}
	header := func(counts ...int) []byte {
		h := append([]byte("TZif2"), make([]byte, 15+3*4)...) // reserved bytes, and three counts that are zero
		for _, count := range counts {
			h = binary.BigEndian.AppendUint32(h, uint32(count))
		}
		return h
	}
	const noName = "\x00"
	return slices.Concat(header(0, 0, 0), header(len(kinds), len(known), len(noName)), times, kinds, offsets, []byte(noName))
}

// nextChange returns the next time at which the offset may change.
func nextChange(at time.Time) time.Time {
	_, end := at.ZoneBounds()
	switch {
	case end.IsZero():
		return zoneRulesUntil
	case !end.After(at): // on the last day of a leap year, ZoneBounds does not move on
		return at.Add(24 * time.Hour)
	}
	return end
}
