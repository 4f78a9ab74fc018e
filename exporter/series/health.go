package series

import "github.com/qualm/qualm/exporter/result"

// Status sums up a scope for a dashboard. It never alerts.
type Status string

// The statuses.
const (
	NoData  Status = "no_data"
	Drifted Status = "drift"
	Healthy Status = "healthy"
	Warning Status = "warning"
)

// These are fractions of the overall score's scale.
const (
	healthyScore = 0.7
	driftedFall  = 0.1
)

// Health holds the overall score of a scope's last two scored runs.
type Health struct {
	Scope          Scope
	Latest, Before RunScores
	// Overall holds the scope's series of the check "overall", from which the scale is inferred.
	Overall []*Series
}

// RecordRun keeps the overall results of a completed run.
func (h *Health) RecordRun(run *Run, overall Parts) {
	total, _ := overall.Total()
	switch mark := scoresOf(run, total); {
	case !mark.Score.Valid:
	case mark.Name == h.Latest.Name:
		h.Latest = mark
	case mark.Name == h.Before.Name:
		h.Before.Score = mark.Score
	case mark.Time >= h.Latest.Time:
		h.Before, h.Latest = h.Latest, mark
	case mark.Time >= h.Before.Time:
		h.Before = mark
	}
}

// Status returns the scope's status.
func (h *Health) Status(checks Checks) Status {
	if !h.Latest.Score.Valid {
		return NoData
	}
	low, high, known := checks.Scale(h.Overall)
	if !known {
		high = max(h.Latest.Score.Value, h.Before.Score.Value, result.Epsilon)
	}
	share := func(m RunScores) float64 {
		if checks.Get(result.Overall).Better == result.Lower {
			return (high - m.Score.Value) / (high - low)
		}
		return (m.Score.Value - low) / (high - low)
	}
	switch {
	case h.Before.Score.Valid && share(h.Before)-share(h.Latest) >= driftedFall-result.Epsilon:
		return Drifted
	case share(h.Latest) >= healthyScore-result.Epsilon:
		return Healthy
	}
	return Warning
}
