// Package review pairs people's verdicts with judges' verdicts on the same cases.
package review

import (
	"github.com/qualm/qualm/bridge/dedup"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// maxVerdicts is how many verdicts at least are remembered for the other side's to be paired with.
const maxVerdicts = 500_000

// Verdicts remembers verdicts by case.
type Verdicts struct {
	// When Recent is full it replaces Older.
	Recent, Older map[series.ID]Verdict
}

// Verdict is one side's verdict on a case. It is stored by the position of its fields.
type Verdict struct {
	_    struct{} `cbor:",toarray"`
	Pass result.Verdict
	Time result.Time
	// Series is the key of a judge's series. It is empty for a person's verdict.
	Series string
	Paired bool
}

// Pair is a judge's and a person's verdict on one case.
type Pair struct {
	// Series is the judge's, and Time the later of the two.
	Series string
	Time   result.Time
	Kind   series.Pair
}

func (vs *Verdicts) get(id series.ID) Verdict {
	if v, ok := vs.Recent[id]; ok {
		return v
	}
	return vs.Older[id]
}

func (vs *Verdicts) put(id series.ID, v Verdict) {
	if vs.Recent == nil || len(vs.Recent) >= maxVerdicts {
		vs.Recent, vs.Older = map[series.ID]Verdict{}, vs.Recent
	}
	vs.Recent[id] = v
}

func caseID(r *result.Result, run string) series.ID {
	return dedup.Hash([]byte(r.Subject + result.Separator + r.Check + result.Separator + r.Case + result.Separator + run))
}

// Add remembers a result's verdict, and reports whether it completes a pair. seriesKey is
// that of a judge's result. A person need not repeat the judge's suite, env, labels or run.
func (vs *Verdicts) Add(r *result.Result, seriesKey string) (Pair, bool) {
	if r.Case == "" || r.Pass == result.NoVerdict {
		return Pair{}, false
	}
	mine := Verdict{Pass: r.Pass, Time: r.Time}
	if !r.Human {
		mine.Series = seriesKey
	}
	id := caseID(r, r.Run)
	other := vs.get(id)
	if !r.Human && r.Run != "" {
		// A review that names no run is of the case's latest, so a judge's verdict is filed there too.
		latest := caseID(r, "")
		if other.Pass == result.NoVerdict && vs.get(latest).Series == "" {
			vs.put(id, mine)
			id, other = latest, vs.get(latest)
		} else {
			vs.put(latest, mine)
		}
	}

	byOtherSide := other.Pass != result.NoVerdict && (other.Series == "") != r.Human
	if !byOtherSide {
		vs.put(id, mine)
	}
	if !byOtherSide || other.Paired {
		return Pair{}, false
	}
	judge := mine
	if r.Human {
		judge = other
	}
	judge.Paired = true
	vs.put(id, judge)
	pair := Pair{Series: judge.Series, Time: max(mine.Time, other.Time), Kind: series.Disagreed}
	if mine.Pass == other.Pass {
		pair.Kind = series.Agreed
	}
	return pair, true
}
