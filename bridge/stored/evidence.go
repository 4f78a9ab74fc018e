package stored

import (
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/rulefmt"
)

type evidence struct {
	Evaluation evaluation     `cbor:"Step"`
	Need       int            `cbor:"Need"`
	Of         int            `cbor:"Of"`
	Runs       []string       `cbor:"Runs"`
	Day        string         `cbor:"Day"`
	Version    string         `cbor:"Version"`
	Change     *versionChange `cbor:"Change"`
	Slice      result.Labels  `cbor:"Slice"`
	Coverage   coverage       `cbor:"Coverage"`
	Worst      series.Worst   `cbor:"Worst"`
	Critical   bool           `cbor:"Critical,omitempty"`
	Worsened   bool           `cbor:"Worsened,omitempty"`
}

type versionChange struct {
	From string      `cbor:"from"`
	To   string      `cbor:"to"`
	At   result.Time `cbor:"at"`
}

type coverage struct {
	Overall float64 `cbor:"overall"`
	Check   float64 `cbor:"check"`
	Judged  float64 `cbor:"judged"`
}

type evaluation struct {
	_         struct{} `cbor:",toarray"`
	Since, At result.Time
	Outcome   rules.Outcome
	State     rules.State
	Breaches  int
	Marked    bool
	Run       string
	From, To  result.Time
	Findings  []finding
	Lead      int
}

type finding struct {
	_                                      struct{} `cbor:",toarray"`
	Outcome                                rules.Outcome
	Cause                                  uint8
	Origin                                 rules.Origin
	Unit                                   rules.Unit
	Op                                     rules.Op
	Measure                                string
	Value, Limit, Baseline, Z              result.Number
	Samples, BaselineSamples, Errors, Need float64
	Source, Note                           string
	Regression                             *change
}

type change struct {
	_              struct{} `cbor:",toarray"`
	Evidence       float64
	Onset          result.Time
	Size           result.Number
	Slice          result.Labels
	AcrossTheBoard bool
	BrokenCases    int
}

func fromEvidence(e *rules.Evidence) evidence {
	ev := &e.Evaluation
	return evidence{
		Evaluation: evaluation{
			Since: ev.Since, At: ev.At, Outcome: ev.Outcome, State: ev.State, Breaches: ev.Breaches, Marked: ev.Marked,
			Run: ev.Run, From: ev.From, To: ev.To, Findings: ConvertList(ev.Findings, fromFinding), Lead: ev.Lead,
		},
		Need: e.Need, Of: e.Of, Runs: e.Runs, Day: e.Day, Version: e.Version, Change: (*versionChange)(e.Change),
		Slice: e.Slice, Coverage: coverage(e.Coverage), Worst: e.Worst, Critical: e.Critical, Worsened: e.Worsened,
	}
}

func (e *evidence) load() rules.Evidence {
	ev := &e.Evaluation
	return rules.Evidence{
		Evaluation: rules.Evaluation{
			Since: ev.Since, At: ev.At, Outcome: ev.Outcome, State: ev.State, Breaches: ev.Breaches, Marked: ev.Marked,
			Run: ev.Run, From: ev.From, To: ev.To, Findings: ConvertList(ev.Findings, (*finding).load), Lead: ev.Lead,
		},
		Need: e.Need, Of: e.Of, Runs: e.Runs, Day: e.Day, Version: e.Version, Change: (*rules.VersionChange)(e.Change),
		Slice: e.Slice, Coverage: rules.Coverage(e.Coverage), Worst: e.Worst, Critical: e.Critical, Worsened: e.Worsened,
	}
}

func fromFinding(f *rules.Finding) finding {
	s := finding{
		Outcome: f.Outcome, Cause: f.Cause.StoredCode(), Origin: f.Origin, Unit: f.Unit, Op: f.Op, Measure: f.Measure,
		Value: f.Value, Limit: f.Limit, Baseline: f.Baseline, Z: f.Z,
		Samples: f.Samples, BaselineSamples: f.BaselineSamples, Errors: f.Errors, Need: f.Need, Source: f.Source, Note: f.Note,
	}
	if c := f.Regression; c != nil {
		s.Regression = &change{Evidence: c.Evidence, Onset: c.Onset, Size: c.Size, Slice: c.Slice, AcrossTheBoard: c.AcrossTheBoard, BrokenCases: c.BrokenCases}
	}
	return s
}

func (f *finding) load() rules.Finding {
	loaded := rules.Finding{
		Outcome: f.Outcome, Cause: rulefmt.Causes[f.Cause], Origin: f.Origin, Unit: f.Unit, Op: f.Op, Measure: f.Measure,
		Value: f.Value, Limit: f.Limit, Baseline: f.Baseline, Z: f.Z,
		Samples: f.Samples, BaselineSamples: f.BaselineSamples, Errors: f.Errors, Need: f.Need, Source: f.Source, Note: f.Note,
	}
	if c := f.Regression; c != nil {
		loaded.Regression = &rules.Change{Evidence: c.Evidence, Onset: c.Onset, Size: c.Size, Slice: c.Slice, AcrossTheBoard: c.AcrossTheBoard, BrokenCases: c.BrokenCases}
	}
	return loaded
}
