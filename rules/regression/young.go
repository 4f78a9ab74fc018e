package regression

import (
	"math"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
	"github.com/qualm/qualm/rules/shift"
)

// A value that is not known to recur may be a conversation, a user or a new tenant. Its results
// are one piece of evidence: they count until they have fallen short by about one failure, and are
// then set apart. The value graduates once it has recurred, or has replaced the old ones.

// trial follows a young value.
type trial struct {
	_ struct{} `cbor:",toarray"`
	// Residual adds up how far each of its results was from what was expected.
	Residual float32
	// Together is its part of mix.Together.
	Together float32
	// Strays has, by direction, a cumulative sum of the residuals that counted.
	Strays [2]float32
	// ApartUntil is when its results count again.
	ApartUntil result.Time
}

// sightings remembers values that have come once, by their hash. Those whose result was bad
// have a place of their own beside the others', so that the many good results do not push them out.
type sightings [32][2]struct {
	_        struct{} `cbor:",toarray"`
	Hash     uint16
	Residual int16
}

// again reports whether a value has come lately, and that result's residual. If not, it remembers this one.
func (s *sightings) again(hash uint64, residual float64, bad bool) (earlier float64, found bool) {
	const unit = 1 << 13
	pair, short := &s[hash%uint64(len(s))], uint16(hash>>48)|1
	for i := range pair {
		if pair[i].Hash == short {
			pair[i].Hash = 0
			return float64(pair[i].Residual) / unit, true
		}
	}
	slot := &pair[int(indicator(bad))]
	slot.Hash, slot.Residual = short, int16(min(max(residual, -1), 1)*unit)
	return 0, false
}

const (
	// Until a tracker has had this many results and this long, a value that it has had from early on is not set apart.
	learningResults, learningTime = 200, 100 * time.Minute
	apartFor                      = 6 * time.Hour
	// largeYoung is how many results a value needs to graduate. pairedResults is how many show whether its results go together.
	largeYoung, pairedResults = 10, 8
	// watchResults is how many a value needs to be judged by itself.
	watchResults = 50
	maxCredit    = 12
)

// clusterSize returns how many results of one young value are worth one independent result.
func (m *mix) clusterSize() float64 { return 1 + 3*max(0, m.Together)/(m.Squares+1) }

// minDispersion returns the variance of a sum of results, divided by that of independent verdicts, if they go together.
func (m *mix) minDispersion() float64 {
	if m.Together < m.Squares/10 {
		return 0
	}
	return (m.Squares + m.Together) / (m.Chance + 0.1)
}

func (m *mix) learning(now result.Time) bool {
	return m.Results < learningResults || now.Sub(m.First) < learningTime
}

// spansHalf reports whether a value has been coming for half of the tracker's life.
func (m *mix) spansHalf(v *value) bool { return v.Last.Sub(v.First) >= v.Last.Sub(m.First)/2 }

// follow records a result of a young value, and returns how much of its weight may count.
func (t *tracker) follow(l *label, v *value, x *sample) float64 {
	trial := &v.Trial
	if v.Stratum.N <= pairedResults && x.standsFor == 1 && !t.wholeAlarmed() {
		pairs := 2 * mul(x.residual, float64(trial.Residual))
		t.Mix.Together += pairs
		trial.Together += float32(pairs)
	}
	trial.Residual += float32(x.residual * x.standsFor)
	v.Credit = min(v.Credit+1, maxCredit)
	if l.Kind != audience || t.Mix.learning(x.at) && t.Mix.spansHalf(v) {
		return x.weight
	}
	if x.at < trial.ApartUntil {
		return 0
	}
	d, size := shift.Down, math.Abs(x.residual)
	if x.residual > 0 {
		d = shift.Up
	}
	limit := t.Mix.clusterSize() - 0.25
	if !t.isBad(d) {
		limit *= 10
	}
	weight := x.weight
	if l.Mix.Firsts-x.weight < (t.Mix.Results-x.weight)/2 { // a record with an id of its own may stand for many results
		weight = min(weight, max(1, (limit-float64(trial.Strays[d]))/size))
	}
	stray := float32(size * (weight + x.standsFor - x.weight))
	trial.Strays[d] += stray
	trial.Strays[1-d] = max(0, trial.Strays[1-d]-stray)
	if float64(trial.Strays[d]) >= limit-1e-4 {
		trial.Strays, trial.ApartUntil, v.Credit = [2]float32{}, x.at.Add(apartFor), maxCredit
	}
	return weight
}

// meet is called for a value that is not kept. It starts to keep one that seems to recur, and returns it.
func (t *tracker) meet(l *label, key *series.LabelKey, x *sample) *value {
	if l.Declared || x.weight > 1 {
		l.Mix.Firsts += x.weight
		return t.admit(l, key, x.at)
	}
	if t.Once == nil {
		t.Once = &sightings{}
	}
	bad := x.residual < -0.25 && t.isBad(shift.Down) || x.residual > 0.25 && t.isBad(shift.Up)
	earlier, again := t.Once.again(key.Hash, x.residual, bad)
	if !again {
		l.Mix.Firsts += x.standsFor
		return nil
	}
	v := t.admit(l, key, x.at)
	v.Stratum.N, v.Sum = 1, x.y-x.residual+earlier
	t.follow(l, v, &sample{at: x.at, weight: 1, standsFor: 1, residual: earlier})
	return v
}

// ripen gives a value the role or the stream that it has earned, before its next result counts. But for a
// release, that waits for a new batch, since the passes and the failures of a batch may come as two records.
func (t *tracker) ripen(l *label, v *value, key *series.LabelKey, x *sample) {
	switch n := v.Stratum.N + x.standsFor; {
	case v.Role == young && (l.Kind == release && n >= 3 || l.Kind == replaced && n >= largeYoung):
		t.graduate(l, v, released, key)
	case v.Last >= t.Batch.Start:
	case v.Role == young:
		if role := t.ripeRole(v); role != young {
			t.graduate(l, v, role, key)
		}
	// A stream takes much memory. It says nothing without a baseline, or where one value has nearly all results.
	case v.Stream == nil && v.Role != counted && v.Stratum.N >= watchResults && v.Stratum.N < 0.95*(t.Mix.Results-v.FirstCount):
		t.watch(l, v, key)
	}
}

func (t *tracker) ripeRole(v *value) role {
	switch span, n := v.Last.Sub(v.First), v.Stratum.N; {
	case n < largeYoung:
	// A tenant may be harder, but not at being served. Few values are so bad unless they describe the failure itself.
	case t.Bursts != nil && v.First >= t.Armed && t.Armed != 0 && v.Sum/n > t.Mix.Level+0.1, t.nearlyAllBad(v.Sum / n):
		if n >= 3*largeYoung && span >= 2*time.Hour {
			return counted
		}
	case span >= rules.Day, n >= 3*largeYoung && t.Mix.spansHalf(v):
		return regular
	}
	return young
}

func (t *tracker) nearlyAllBad(mean float64) bool {
	level := t.Mix.Level
	return t.isBad(shift.Down) && level > 0.5 && mean < level/8 || t.isBad(shift.Up) && level < 0.5 && 1-mean < (1-level)/8
}
