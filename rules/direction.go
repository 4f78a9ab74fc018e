package rules

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Below these a rise is noise, whatever share it is of a tiny baseline.
const (
	CostFloor    = 0.0005 // USD
	LatencyFloor = 0.05   // seconds
)

// NoDirection is the Note of a finding about a check that may be better either way.
const NoDirection = "no direction is known for this check, so a move either way counts; declare `better: higher` or `lower` under `checks`"

// DirectionOf returns which way a measure of some series is better, or "" if that is not known.
func DirectionOf(m series.Measure, members []*series.Series, checks series.Checks) result.Direction {
	switch m {
	case series.Score:
		return checks.Direction(members)
	case series.PassRate:
		return result.Higher
	}
	return result.Lower
}
