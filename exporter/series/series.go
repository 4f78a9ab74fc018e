package series

import (
	"cmp"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
)

// Scope identifies the subject, suite and env that a run or a pinned baseline belongs to.
type Scope struct {
	Subject string `json:"subject"`
	Suite   string `json:"suite"`
	Env     string `json:"env"`
}

// Key returns a text that is equal for equal scopes, and sorts as they do.
func (s Scope) Key() string {
	return s.Subject + result.Separator + s.Suite + result.Separator + s.Env + result.Separator
}

// Labels returns the scope's non-empty parts.
func (s Scope) Labels() result.Labels {
	var ls result.Labels
	ls.Set("subject", s.Subject)
	ls.Set("suite", s.Suite)
	ls.Set("env", s.Env)
	return ls
}

// ScopeOf reads a scope from labels.
func ScopeOf(ls result.Labels) Scope { return Scope{ls.Get("subject"), ls.Get("suite"), ls.Get("env")} }

// OwnLabels are the labels of every series, beside its slices.
var OwnLabels = []string{"subject", "suite", "check", "env"}

// AppendKey appends the key of r's series: its scope's key, its check, and each slice that it has.
func AppendKey(key []byte, r *result.Result, sliceNames []string) []byte {
	for _, part := range [...]string{r.Subject, r.Suite, r.Env, r.Check} {
		key = append(append(key, part...), result.Separator...)
	}
	for _, l := range r.Labels {
		if slices.Contains(sliceNames, l.Name) {
			key = append(append(key, l.Name...), result.Separator...)
			key = append(append(key, l.Value...), result.Separator...)
		}
	}
	return key
}

// Identity names a series. Its parts point into its key.
type Identity struct {
	Scope
	Check  string
	Slices result.Labels
}

// ParseKey parses a key from AppendKey.
func ParseKey(key string) Identity {
	parts := strings.Split(key, result.Separator)
	id := Identity{Scope: Scope{parts[0], parts[1], parts[2]}, Check: parts[3]}
	for rest := parts[4:]; len(rest) > 1; rest = rest[2:] {
		id.Slices = append(id.Slices, result.Label{Name: rest[0], Value: rest[1]})
	}
	return id
}

// Label returns the value of one of the series' labels, or "".
func (id *Identity) Label(name string) string {
	switch name {
	case "subject":
		return id.Subject
	case "suite":
		return id.Suite
	case "check":
		return id.Check
	case "env":
		return id.Env
	}
	return id.Slices.Get(name)
}

// Has reports whether the series has each of these labels.
func (id *Identity) Has(labels result.Labels) bool {
	return !slices.ContainsFunc(labels, func(l result.Label) bool { return id.Label(l.Name) != l.Value })
}

// Labels returns all of the series' labels.
func (id *Identity) Labels() result.Labels {
	ls := id.Scope.Labels()
	ls.Set("check", id.Check)
	for _, l := range id.Slices {
		ls.Set(l.Name, l.Value)
	}
	return ls
}

// Series holds the tallies of one subject, suite, check, env and set of slices.
type Series struct {
	// Judged says that it has had a result that was not a person's.
	Judged bool
	// Sampled has the measures that it has had a sample of.
	Sampled MeasureSet
	// Touched is when a result last came. Arrived is the same without history, on a clock that stops during downtime.
	Touched, Arrived result.Time

	// Counters for /metrics. They exclude history, so that an import causes no spike.
	Outcomes                   [result.Outcomes]float64
	Scores                     Histogram // by ScoreBounds
	Latencies                  Histogram // by LatencyBounds
	Cost, ReportedCost, Tokens result.Number

	First, Last   result.Time // of the earliest and the latest result
	LastScore     result.Number
	LastScoreTime result.Time

	Judges, Versions Spans
	Traits           Traits
	Days             []DayTally
	Notable          []DayExamples // of the last two days, while a drift rule watches

	// Adding a result seldom touches the fields below, so they go last to save cache misses.
	Key string
	Identity
	LastRun RunScores
	// Yes is "yes" or "true" once verdicts have come from such answers. YesFails says that it has been counted as the failure.
	Yes      string
	YesFails bool
	// Named is the direction that the check's name gives. It is not stored.
	Named result.Direction
	// Position orders a project's series as they appeared. It is not stored.
	Position int
}

// RunScores is a series' score and pass rate in one completed run.
type RunScores struct {
	Name            string
	Time            result.Time
	Score, PassRate result.Number
}

// Init sets the series' identity from its key, when it is new or has been restored.
func (s *Series) Init(key string) { s.Key, s.Identity = key, ParseKey(key) }

// Add counts an observation, which belongs to the given day. It replaces the
// observation's judge and version with copies that are safe to keep.
func (s *Series) Add(o *Observation, day Day) {
	o.day = day
	s.First = min(cmp.Or(s.First, o.Time), o.Time)
	s.Last = max(s.Last, o.Time)
	o.Judge = s.Judges.Record(o.Judge, o.Time)
	o.Version = s.Versions.Record(o.Version, o.Time)
	f := &o.Facts
	if f.Score.Valid {
		s.Traits.Add(f)
		if o.Time >= s.LastScoreTime {
			s.LastScore, s.LastScoreTime = f.Score, o.Time
		}
	}
	s.addToDay(o, day)
	if o.History && !o.Recent {
		return
	}
	s.Outcomes[f.Outcome] += f.Weight
	s.Scores.add(ScoreBounds, f.Score, f.Weight)
	s.Latencies.add(LatencyBounds, f.Latency, f.Weight)
	accumulate(&s.Cost, f.Cost, f.Weight)
	accumulate(&s.Tokens, f.Tokens, f.Weight)
	accumulate(&s.ReportedCost, o.ReportedCost, f.Weight)
}

func accumulate(total *result.Number, n result.Number, weight float64) {
	if count, sum := weigh(n, weight); count > 0 {
		*total = result.Some(total.Value + sum)
	}
}

// RecordRun keeps the series' scores in a completed run, unless it has those of a later run.
func (s *Series) RecordRun(run *Run, part *Part) {
	if run.Time >= s.LastRun.Time {
		s.LastRun = scoresOf(run, &part.Total)
	}
}

func scoresOf(run *Run, total *Tally) RunScores {
	return RunScores{run.Name, run.Time, total.Value(Score), total.Value(PassRate)}
}

// The upper bounds of the histograms. Those of scores serve the scales 0-1, 0-5, 0-10 and 0-100.
var (
	ScoreBounds   = []float64{0.25, 0.5, 0.75, 0.9, 1, 2, 3, 4, 5, 7.5, 10, 25, 50, 75, 90, 100}
	LatencyBounds = []float64{0.1, 0.5, 1, 2.5, 5, 10, 30, 60}
)

// Histogram counts values between fixed bounds.
type Histogram struct {
	_ struct{} `cbor:",toarray"`
	// Counts are not cumulative, and end with the highest bucket in use. One
	// past the last bound holds all that is larger.
	Counts []float64
	Sum    float64
}

func (h *Histogram) add(bounds []float64, n result.Number, weight float64) {
	times, sum := weigh(n, weight)
	if times == 0 {
		return
	}
	i := 0
	for _, bound := range bounds { // faster than a binary search, whose branches cannot be predicted
		i += count(n.Value > bound)
	}
	if missing := i + 1 - len(h.Counts); missing > 0 {
		h.Counts = append(h.Counts, make([]float64, missing)...)
	}
	h.Counts[i] += times
	h.Sum += sum
}
