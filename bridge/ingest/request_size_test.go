package ingest

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/codec"
)

func TestALargeRequestOfRepeatsTakesLittleMemoryBeforeItIsRefused(t *testing.T) {
	var request Request
	var before, after runtime.MemStats
	r := result.Result{Subject: strings.Repeat("s", 250)}
	runtime.ReadMemStats(&before)
	var err error
	for err == nil {
		err = request.Add(&r)
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrTooLarge) || allocated > 16<<20 {
		t.Errorf("it allocated %d MiB, and got %v", allocated>>20, err)
	}
}

func TestAnUploadIsStoredWholeAndInOrderOfTime(t *testing.T) {
	var request Request // each size finds the memory of the one before
	for _, count := range []int{3, 50_000, 12_000, 5} {
		for _, step := range []int{0, 7} {
			request.Reset(100)
			var want []result.Result
			for i := range count {
				want = append(want, result.Result{Subject: strings.Repeat("s", 100), Case: strconv.Itoa(i), Time: result.Time(1 + i*step%10)})
				if err := request.Add(&want[i]); err != nil {
					t.Fatal(err)
				}
			}
			slices.SortStableFunc(want, func(a, b result.Result) int { return cmp.Compare(a.Time, b.Time) })
			var batch []byte
			for i := range want {
				batch = want[i].Append(batch)
			}
			for range 2 {
				upload := request.Upload(Sending{})
				stored, err := codec.Decode[Upload](codec.Encode(upload))
				if err != nil || stored.Count != count || stored.Results.Batch != asBatch(batch) {
					t.Fatalf("%d results with a step of %d differ once stored: %v", count, step, err)
				}
				for _, u := range []*Upload{upload, upload.Clone()} {
					var read []byte
					for i, r := range u.Results.All() {
						if read = r.Append(read); r.Case != want[i].Case {
							t.Fatalf("result %d has the case %s", i, r.Case)
						}
					}
					if !slices.Equal(read, batch) || !codec.Equal(u, upload) {
						t.Fatalf("%d results with a step of %d differ when read", count, step)
					}
				}
				for piece := range upload.Results.Batches() {
					if len(piece) > 2*chunkSize {
						t.Fatalf("%d bytes of results are in memory at once", len(piece))
					}
				}
			}
		}
	}
}
