package series

import "github.com/qualm/qualm/exporter/result"

// Traits holds the statistics from which a check's scale and direction are inferred, if
// the configuration does not declare them.
type Traits struct {
	_                struct{} `cbor:",toarray"`
	Scores           float64
	Within           [len(CommonScales)]float64 // by the smallest common scale that holds the score
	Passes, PassSum  float64
	Fails, FailedSum float64
}

// CommonScales are the highest scores of the scales that can be inferred.
var CommonScales = [...]float64{1, 5, 10, 100}

// Add counts a result's score, if it has one.
func (t *Traits) Add(f *Facts) {
	count, sum := weigh(f.Score, f.Weight)
	t.Scores += count
	for i, top := range CommonScales {
		if f.Score.Value >= 0 && f.Score.Value <= top {
			t.Within[i] += count
			break
		}
	}
	switch f.Outcome {
	case result.Pass:
		t.Passes += count
		t.PassSum += sum
	case result.Fail:
		t.Fails += count
		t.FailedSum += sum
	}
}

// Checks is what the configuration declares, by the check's name.
type Checks map[string]*result.Check

var undeclared result.Check

// Get returns a check's declaration, which is empty if it has none.
func (c Checks) Get(name string) *result.Check {
	if check := c[name]; check != nil {
		return check
	}
	return &undeclared
}

// Scale returns the lowest and highest score of the series: the declared ones,
// else those of the smallest common scale that holds 99% of their scores.
func (c Checks) Scale(members []*Series) (low, high float64, known bool) {
	var all Traits
	for _, s := range members {
		if scale := c.Get(s.Check).Scale; scale != nil {
			if !known || scale[1]-scale[0] > high-low {
				low, high, known = scale[0], scale[1], true
			}
			continue
		}
		all.Scores += s.Traits.Scores
		for i, count := range s.Traits.Within {
			all.Within[i] += count
		}
	}
	if known || all.Scores == 0 {
		return low, high, known
	}
	held := 0.0
	for i, top := range CommonScales {
		held += all.Within[i]
		if held >= 0.99*all.Scores {
			return 0, top, true
		}
	}
	return 0, 0, false
}
