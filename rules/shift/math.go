package shift

import (
	"math"
	"slices"
)

const (
	// epsilon keeps rounding errors from counting as a move, and keeps logarithms finite.
	epsilon = 1e-9
	// outlierSquare marks outliers: those more than three standard deviations away.
	outlierSquare = 3 * 3
	// medianSquare is the median of the square of a standard normal variable.
	medianSquare = 0.455
)

// mul must be used for each product that is added into stored state. The
// conversion forbids a fused multiply-add, which rounds differently on some processors.
func mul(a, b float64) float64 { return float64(a * b) }

func square(v float64) float64 { return mul(v, v) }

// truncate keeps six decimals. Logarithms differ between processors in their
// last digits, so anything derived from them is truncated before it is stored.
func truncate(v float64) float64 { return math.Floor(v*1e6) / 1e6 }

func clampUnit(v float64) float64 { return min(max(v, 0), 1) }

// klDivergence returns the Kullback-Leibler divergence of Bernoulli(a) from Bernoulli(b).
func klDivergence(a, b float64) (nats float64) {
	b = min(max(b, epsilon*epsilon), 1-1e-15)
	if a > 0 {
		nats = a * math.Log(a/b)
	}
	if a < 1 {
		nats += (1 - a) * math.Log((1-a)/(1-b))
	}
	return nats
}

// studentThreshold raises a threshold in nats, as Student's t does, because the variance is estimated from few samples.
func studentThreshold(nats, samples float64) float64 {
	return samples / 2 * math.Expm1(min(2*nats/samples, 100))
}

// medianNearZero sorts values and returns their median. For an even count, that
// is the point between the two middle values that is nearest to zero.
func medianNearZero(values []float64) float64 {
	slices.Sort(values)
	return min(max(0, values[(len(values)-1)/2]), values[len(values)/2])
}

// trimmedMeanSquare returns the mean of squared deviations. It leaves out those
// that are outliers both by the median and by the variance floor.
func trimmedMeanSquare(squares []float64, floor float64) float64 {
	limit := outlierSquare * max(floor, medianNearZero(squares)/medianSquare)
	sum, count := 0.0, 0.0
	for _, s := range squares {
		if s <= limit {
			sum += s
			count++
		}
	}
	return sum / count
}
