package disk_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/journaltest"
	"github.com/qualm/qualm/exporter/result"
)

func scan(t *testing.T, a journal.Archive, q journal.Query) (items []journal.Item) {
	t.Helper()
	for item, err := range a.Scan(q) {
		journaltest.Must(t, err)
		item.Value = slices.Clone(item.Value)
		items = append(items, item)
	}
	return items
}

func TestScanAgreesWithAFilteredList(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	days := []journal.Day{journal.Forever, 1, 255, 256, 20_000, math.MaxUint32}
	keys := []string{"", "\x00", "a", "a\x00", "ab", "a\xff", "b", "\xff", "\xff\xff"}
	tables := []journal.Table{0, 1, 255}
	s := newClockedStore(t)
	var all []journal.Item
	for _, table := range tables {
		for _, day := range days {
			for _, key := range keys {
				item := []journal.Item{{Table: table, Day: day, Key: key, Value: []byte("replaced")}}
				journaltest.Must(t, s.Archive("p2").Put(item))
				if rng.IntN(2) == 0 {
					journaltest.Must(t, s.Archive("p").Put(item))
					item[0].Value = []byte{byte(len(all))}
					all = append(all, item[0])
				}
			}
		}
	}
	journaltest.Must(t, s.Archive("p").Put(all))
	s.restart(t)
	for range 2000 {
		q := journal.Query{
			Table: pick(rng, tables), FirstDay: pick(rng, days), LastDay: pick(rng, days),
			Prefix: pick(rng, keys), Before: pick(rng, keys), Reverse: rng.IntN(2) == 0,
		}
		var want []journal.Item
		for _, item := range all {
			if item.Table == q.Table && item.Day >= q.FirstDay && item.Day <= q.LastDay &&
				strings.HasPrefix(item.Key, q.Prefix) && item.Key < cmp.Or(q.Before, "\xff\xff\xff") {
				want = append(want, item)
			}
		}
		if q.Reverse {
			slices.Reverse(want)
		}
		if got := scan(t, s.Archive("p"), q); !reflect.DeepEqual(got, want) {
			t.Fatalf("%#v\n got %#v\nwant %#v", q, got, want)
		}
	}
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func TestGetTellsEmptyFromAbsent(t *testing.T) {
	a := newClockedStore(t).Archive("p")
	journaltest.Must(t, a.Put([]journal.Item{{Key: "empty"}, {Key: "full", Value: []byte("v")}}))
	for key, want := range map[string][]byte{"empty": {}, "full": []byte("v"), "ful": nil} {
		if got, err := a.Get(0, journal.Forever, key); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Get(%q) = %#v, %v; want %#v", key, got, err, want)
		}
	}
}

func TestDayOf(t *testing.T) {
	midnight := result.At(time.Date(1970, 1, 11, 0, 0, 0, 0, time.UTC))
	for at, want := range map[result.Time]journal.Day{midnight: 10, midnight - 1: 9, 1: 1, -1: 1} {
		if got := journal.DayOf(at); got != want {
			t.Errorf("DayOf(%d) = %d, want %d", at, got, want)
		}
	}
}
