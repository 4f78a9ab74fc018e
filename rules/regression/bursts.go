package regression

// bursts learns how many errors tend to come in a row. A provider's hiccup fails
// several calls at once, and those are one piece of evidence.
type bursts struct {
	_ struct{} `cbor:",toarray"`
	// Open counts the errors of the present burst. Sum and Squares add up the sizes of earlier ones, and fade.
	Open, Sum, Squares float64
}

const (
	// Before any is known, bursts are taken to have this size, with the weight of two of them.
	priorBurst = 3
	// A larger burst counts as this size, so that an outage is not learned as usual.
	maxBurst = 12
)

// add takes a batch of lone results.
func (b *bursts) add(results, errors float64) {
	if errors > 0 && 2*errors >= results {
		b.Open += errors
	} else if size := min(b.Open, maxBurst); size > 0 {
		b.Open, b.Sum, b.Squares = 0, mul(0.98, b.Sum)+size, mul(0.98, b.Squares)+mul(size, size)
	}
}

// minDispersion makes the burst that a typical error is part of, and one error more, count as one result.
func (b *bursts) minDispersion() float64 {
	return 1 + (b.Squares+2*priorBurst*priorBurst)/(b.Sum+2*priorBurst)/3
}
