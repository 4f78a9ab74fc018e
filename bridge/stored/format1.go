package stored

import (
	"maps"
	"slices"
	"time"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/monitor"
	"github.com/qualm/qualm/bridge/review"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/source"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/internal/codec"
	"github.com/qualm/qualm/rules/rulefmt"
)

// This file migrates a snapshot of format 1. That is a digest, the project as one
// CBOR map, and then lists of chunks: the series, the runs, and each rule's groups.
// Its keys are the names of the fields below, which must never change.

func isFormat1(afterDigest []byte) bool {
	const majorTypeMap = 5
	return len(afterDigest) > 0 && afterDigest[0]>>5 == majorTypeMap
}

type project1 struct {
	Seq         uint64
	Now, Minute result.Time
	Downtime    struct {
		Total   time.Duration
		Outages []outage1
	}
	Settings codec.Raw
	Own      []rulefmt.Spec
	Switches map[string]switch1
	Sliced   map[string]result.Time
	Scopes   []scope1
	Watches  []rule1
	IDs      struct {
		Segments []segment1
		Open     []byte
		Count    int
		Dropped  result.Time
	}
	Reviews struct{ Recent, Older map[series.ID]review.Verdict }
	Book    struct {
		Last      incident.ID
		Incidents map[incident.ID]*Incident
		Notices   []message1
		Resolved  map[string]uint64
	}
	Archived    map[series.ID]runs.Ref
	Completions uint64
	NextSettle  result.Time
	Public      map[string][]driftDay1
	Digested    series.Day
	Counters    struct{ Accepted, Duplicates, History uint64 }
	Monitoring  struct {
		Own     []monitor.Spec
		All     []monitor1
		Numbers map[string]int
	}
	Sources map[string]source1
}

type outage1 struct {
	From result.Time `cbor:"from"`
	To   result.Time `cbor:"to"`
}

type switch1 struct{ On, Written bool }

type segment1 struct {
	Number      uint64
	First, Last result.Time
	Count       int
}

type message1 struct {
	ID                  string
	At                  result.Time
	Labels, Annotations result.Labels
}

type driftDay1 struct {
	Measure   string     `cbor:"measure"`
	Day       series.Day `cbor:"day"`
	Direction string     `cbor:"direction"`
}

type source1 struct {
	Cursor   source.Cursor
	Failures uint64
}

type monitor1 struct {
	Spec              monitor.Spec
	FromAPI           bool `cbor:"Own"`
	Paused            bool
	Since, Next, End  result.Time
	Runs              []monitor.Run
	Claimed           bool
	Completed, Failed uint64
	LastCompleted     result.Time
	Incident          incident.ID
	Reported, Lost    []string
}

type runMark1 struct {
	Name            string
	Time            result.Time
	Score, PassRate result.Number
}

type scope1 struct {
	Health struct {
		Scope          series.Scope
		Latest, Before runMark1
	}
	Pin                  *Run
	Pinned               result.Time
	LastRun              string
	LastRunTime          result.Time
	LastCases            []uint64
	Regressed, RunFailed incident.ID
}

type series1 struct {
	Key                        string
	Judged                     bool
	Measures                   series.MeasureSet
	Touched, Arrived           result.Time
	Outcomes                   [result.Outcomes]float64
	Scores, Latencies          series.Histogram
	Cost, ReportedCost, Tokens result.Number
	First, Last                result.Time
	LastScore                  result.Number
	LastScoreTime              result.Time
	Judges, Versions           series.Spans
	Traits                     series.Traits
	Days                       []series.DayTally
	Notable                    []series.DayExamples
	LastRun                    runMark1
}

func readList1[Item any](r *snapshotReader) []*Item {
	var chunks int
	readValue(r, &chunks)
	return readChunks[Item](r, chunks)
}

func readFormat1(r *snapshotReader) (*Snapshot, error) {
	var p project1
	readValue(r, &p)
	s := &Snapshot{Project: p.migrate(), Incidents: slices.Collect(maps.Values(p.Book.Incidents))}
	s.Scopes = ConvertList(p.Scopes, (*scope1).migrate)
	s.Series = ConvertList(readList1[series1](r), func(s **series1) *Series { return (*s).migrate() })
	s.Runs = readList1[Run](r)
	s.Rules = ConvertList(p.Watches, (*rule1).migrate)
	for range p.Watches {
		s.Groups = append(s.Groups, ConvertList(readList1[group1](r), func(g **group1) *Group { return (*g).migrate() }))
	}
	return s, r.err
}

func (p *project1) migrate() *Project {
	return &Project{
		Seq: p.Seq, Now: p.Now, Minute: p.Minute, Settings: p.Settings, SliceAdded: p.Sliced, APIRules: p.Own,
		Downtime: p.Downtime.Total,
		Outages:  ConvertList(p.Downtime.Outages, func(o *outage1) Outage { return Outage(*o) }),
		Counters: Counters{Accepted: p.Counters.Accepted, Duplicates: p.Counters.Duplicates, History: p.Counters.History},
		Switches: ConvertMap(p.Switches, func(s switch1) RuleSwitch { return RuleSwitch(s) }),
		PublicDrift: ConvertMap(p.Public, func(days []driftDay1) []DriftDay {
			return ConvertList(days, func(d *driftDay1) DriftDay { return DriftDay(*d) })
		}),
		Incidents: IncidentStore{
			Last: p.Book.Last, LastDigest: p.Digested, Resolved: p.Book.Resolved,
			Messages: ConvertList(p.Book.Notices, func(m *message1) message { return message(*m) }),
		},
		Runs: RunStore{Archived: p.Archived, Completed: p.Completions, NextDue: p.NextSettle},
		IDs: IDs{
			Open: p.IDs.Open, Count: p.IDs.Count, Dropped: p.IDs.Dropped,
			Segments: ConvertList(p.IDs.Segments, func(s *segment1) idSegment { return idSegment(*s) }),
		},
		Reviews: Reviews(p.Reviews),
		Monitors: Monitors{
			FromAPI: p.Monitoring.Own, RunNumbers: p.Monitoring.Numbers,
			All: ConvertList(p.Monitoring.All, (*monitor1).migrate),
		},
		Sources: ConvertMap(p.Sources, func(s source1) sourceState { return sourceState(s) }),
	}
}

func (m *monitor1) migrate() monitorState {
	return monitorState{
		Spec: m.Spec, FromAPI: m.FromAPI, Paused: m.Paused, Since: m.Since, Next: m.Next, End: m.End, Runs: m.Runs, Claimed: m.Claimed,
		Completed: m.Completed, Failed: m.Failed, LastCompleted: m.LastCompleted, Incident: m.Incident, Reported: m.Reported, Lost: m.Lost,
	}
}

func (s *scope1) migrate() *Scope {
	return &Scope{
		Scope: s.Health.Scope, LatestScored: RunScores(s.Health.Latest), ScoredBefore: RunScores(s.Health.Before),
		Pin: s.Pin, PinnedAt: s.Pinned, LastRun: s.LastRun, LastRunTime: s.LastRunTime, LastCases: s.LastCases,
		RegressionIncident: s.Regressed, RunIncident: s.RunFailed,
	}
}

func (s *series1) migrate() *Series {
	return &Series{
		Key: s.Key, Judged: s.Judged, Sampled: s.Measures, Touched: s.Touched, Arrived: s.Arrived,
		Outcomes: s.Outcomes, Scores: s.Scores, Latencies: s.Latencies, Cost: s.Cost, ReportedCost: s.ReportedCost, Tokens: s.Tokens,
		First: s.First, Last: s.Last, LastScore: s.LastScore, LastScoreTime: s.LastScoreTime,
		Judges: s.Judges, Versions: s.Versions, Traits: s.Traits, Days: s.Days, Notable: s.Notable, LastRun: RunScores(s.LastRun),
	}
}
