package dedup

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

const epoch = result.Time(1e18)

func TestTheOldestIDsLeaveAtTheLimit(t *testing.T) {
	t.Parallel()
	var ids Set
	for i := range maxIDs + 3*segmentIDs {
		ids.Add(numberedID(i), epoch)
	}
	if ids.Has(numberedID(0)) || ids.known.count > maxIDs+2*segmentIDs {
		t.Errorf("the set holds %d ids, the first among them", ids.known.count)
	}
	for i := 3 * segmentIDs; i < maxIDs+3*segmentIDs; i++ {
		if !ids.Has(numberedID(i)) {
			t.Fatalf("id %d is among the latest %d, and was forgotten", i, maxIDs)
		}
	}
}

func numberedID(i int) series.ID { return Hash(binary.AppendUvarint(nil, uint64(i))) }

// TestIDsAgreeWithAMap adds, forgets and expires ids whose first halves often collide.
func TestIDsAgreeWithAMap(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	ids := Set{Segments: []Segment{{Number: 1<<16 - 20}}, closed: map[uint64][]byte{}} // their low bits wrap around
	segments, now := map[series.ID]uint64{}, epoch
	for range 200_000 {
		n := random.IntN(3000)
		id := series.ID{numberedID(n / 3)[0], numberedID(n)[1]}
		if _, want := segments[id]; ids.Has(id) != want || ids.known.count != len(segments) {
			t.Fatalf("has(%d) is not %t, or there are %d ids and not %d", n, want, ids.known.count, len(segments))
		}
		switch roll := random.IntN(1000); {
		case roll == 0:
			now = now.Add(25 * time.Hour)
			ids.Expire(now, now.Add(-80*time.Hour))
			maps.DeleteFunc(segments, func(_ series.ID, segment uint64) bool { return segment < ids.Segments[0].Number })
		case roll == 1:
			if err := ids.Restore(ids.closed); err != nil {
				t.Fatal(err)
			}
		case roll < 300:
			ids.Forget(id, now)
			delete(segments, id)
		case ids.Add(id, now):
			segments[id] = ids.Segments[len(ids.Segments)-1].Number
		}
	}
}
