package stored

import (
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// Series is a series.Series.
type Series struct {
	Key           string                   `cbor:"1,keyasint"`
	Judged        bool                     `cbor:"2,keyasint,omitempty"`
	Sampled       series.MeasureSet        `cbor:"3,keyasint,omitempty"`
	Touched       result.Time              `cbor:"4,keyasint,omitempty"`
	Arrived       result.Time              `cbor:"5,keyasint,omitempty"`
	Outcomes      [result.Outcomes]float64 `cbor:"6,keyasint"`
	Scores        series.Histogram         `cbor:"7,keyasint"`
	Latencies     series.Histogram         `cbor:"8,keyasint"`
	Cost          result.Number            `cbor:"9,keyasint"`
	ReportedCost  result.Number            `cbor:"10,keyasint"`
	Tokens        result.Number            `cbor:"11,keyasint"`
	First         result.Time              `cbor:"12,keyasint,omitempty"`
	Last          result.Time              `cbor:"13,keyasint,omitempty"`
	LastScore     result.Number            `cbor:"14,keyasint"`
	LastScoreTime result.Time              `cbor:"15,keyasint,omitempty"`
	Judges        series.Spans             `cbor:"16,keyasint,omitempty"`
	Versions      series.Spans             `cbor:"17,keyasint,omitempty"`
	Traits        series.Traits            `cbor:"18,keyasint"`
	Days          []series.DayTally        `cbor:"19,keyasint,omitempty"`
	Notable       []series.DayExamples     `cbor:"20,keyasint,omitempty"`
	LastRun       RunScores                `cbor:"21,keyasint"`
	Yes           string                   `cbor:"30,keyasint,omitempty"`
	YesFails      bool                     `cbor:"31,keyasint,omitempty"`
}

// RunScores is a series.RunScores.
type RunScores struct {
	Name     string        `cbor:"1,keyasint,omitempty"`
	Time     result.Time   `cbor:"2,keyasint,omitempty"`
	Score    result.Number `cbor:"3,keyasint"`
	PassRate result.Number `cbor:"4,keyasint"`
}

// FromSeries returns a series' stored form, which shares its memory.
func FromSeries(s *series.Series) Series {
	return Series{
		Key: s.Key, Judged: s.Judged, Sampled: s.Sampled, Touched: s.Touched, Arrived: s.Arrived,
		Outcomes: s.Outcomes, Scores: s.Scores, Latencies: s.Latencies, Cost: s.Cost, ReportedCost: s.ReportedCost, Tokens: s.Tokens,
		First: s.First, Last: s.Last, LastScore: s.LastScore, LastScoreTime: s.LastScoreTime,
		Judges: s.Judges, Versions: s.Versions, Traits: s.Traits, Days: s.Days, Notable: s.Notable, LastRun: RunScores(s.LastRun),
		Yes: s.Yes, YesFails: s.YesFails,
	}
}

// Load returns the series that was stored.
func (s *Series) Load() series.Series {
	return series.Series{
		Key: s.Key, Identity: series.ParseKey(s.Key), Judged: s.Judged, Sampled: s.Sampled, Touched: s.Touched, Arrived: s.Arrived,
		Outcomes: s.Outcomes, Scores: s.Scores, Latencies: s.Latencies, Cost: s.Cost, ReportedCost: s.ReportedCost, Tokens: s.Tokens,
		First: s.First, Last: s.Last, LastScore: s.LastScore, LastScoreTime: s.LastScoreTime,
		Judges: s.Judges, Versions: s.Versions, Traits: s.Traits, Days: s.Days, Notable: s.Notable, LastRun: series.RunScores(s.LastRun),
		Yes: s.Yes, YesFails: s.YesFails,
	}
}

// Scope is what belongs to one subject, suite and env.
type Scope struct {
	Scope series.Scope `cbor:"1,keyasint"`
	// LatestScored and ScoredBefore are the last two runs with an overall score.
	LatestScored       RunScores   `cbor:"2,keyasint"`
	ScoredBefore       RunScores   `cbor:"3,keyasint"`
	Pin                *Run        `cbor:"4,keyasint,omitempty"`
	PinnedAt           result.Time `cbor:"5,keyasint,omitempty"`
	LastRun            string      `cbor:"6,keyasint,omitempty"`
	LastRunTime        result.Time `cbor:"7,keyasint,omitempty"`
	LastCases          []uint64    `cbor:"8,keyasint,omitempty"`
	RegressionIncident incident.ID `cbor:"9,keyasint,omitempty"`
	RunIncident        incident.ID `cbor:"10,keyasint,omitempty"`
}
