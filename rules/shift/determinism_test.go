package shift

import (
	"encoding/json"
	"hash/crc32"
	"math/rand/v2"
	"testing"
)

// syntheticBatch returns a batch of a stream with worse weekends, and a drop in every fifth week.
func syntheticBatch(random *rand.Rand, hour int, run bool) *Batch {
	day := hour / 24
	b := &Batch{At: float64(hour) / 24, Day: int32(day)}
	rate := 88 + day*day%7
	if day%week > 4 {
		rate -= 9
	}
	if day/week%5 == 4 {
		rate -= 14
	}
	for id := range 150 + random.IntN(50) {
		o := Outcome{ID: uint64(id), N: 1, Trials: 1}
		if random.IntN(100) < rate || run && id%2 == 0 && day%23 != 22 {
			o.Sum = 1
		}
		b.N++
		b.Sum += o.Sum
		if run {
			b.Cases = append(b.Cases, o)
		}
	}
	return b
}

// Replicas compare their states bit for bit. If this fails only on arm64, or with
// GOAMD64=v3, a product must use mul. A change to the detector needs a new checksum.
func TestTheStateIsTheSameOnEveryProcessor(t *testing.T) {
	sum, alarms := crc32.NewIEEE(), 0
	for _, hoursApart := range []int{5, 24} {
		var s Stream
		random := rand.New(rand.NewPCG(1, 1))
		set := Settings{MinChange: 0.05, Budget: 1, Bad: [2]bool{true, true}, Cases: Scores}
		for hour := 0; hour < 200*24; hour += hoursApart {
			s.Add(syntheticBatch(random, hour, hoursApart == 24), &set)
			if s.Alarmed() {
				alarms++
			}
			if err := json.NewEncoder(sum).Encode(&s); err != nil {
				t.Fatal(err)
			}
		}
	}
	if got, want := sum.Sum32(), uint32(0x53fa70ad); got != want || alarms == 0 {
		t.Errorf("the states add up to %#x, want %#x; %d had an alarm", got, want, alarms)
	}
}
