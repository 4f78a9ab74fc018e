package archive

import (
	"cmp"
	"iter"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/ingest"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/exporter/result"
)

// skips says which of an upload's results were not stored.
type skips struct {
	All     bool  `cbor:"All"`
	Indexes []int `cbor:"Indexes"`
	// LeftOut were stored, but not judged.
	LeftOut []int `cbor:"LeftOut,omitempty"`
}

// skipsKey includes the time, since entry numbers are used again after Redis has lost entries.
func skipsKey(record journal.Record) string { return number(record.Seq) + number(record.Time) }

func (a *Archive) addSkips(record journal.Record, upload *ingest.Upload, out *engine.Output) {
	day := journal.DayOf(record.Time)
	if upload != nil && (out.Err != nil || len(out.Skipped) == upload.Count) {
		add(a, skipsTable, day, skipsKey(record), &skips{All: true})
	} else if len(out.Skipped) > 0 || len(out.LeftOut) > 0 {
		add(a, skipsTable, day, skipsKey(record), &skips{Indexes: out.Skipped, LeftOut: out.LeftOut})
	}
}

// Upload is one request's results as the journal has them.
type Upload struct {
	*ingest.Upload
	Seq     uint64
	Arrival result.Time
	// Skipped lists the duplicates, by index, and LeftOut the results over the series limit.
	Skipped, LeftOut []int
}

// Uploads yields, in order, the uploads that arrived from a time on and stored
// something. It ends at the entry last, which must have been applied: the
// duplicates of later entries are not marked yet.
func (a *Archive) Uploads(since result.Time, last uint64) iter.Seq2[Upload, error] {
	return func(yield func(Upload, error) bool) {
		for record, err := range a.store.Records(since) {
			if err == nil && record.Seq > last {
				return
			}
			var upload Upload
			if err == nil {
				upload, err = a.upload(record)
			}
			if err != nil {
				yield(Upload{}, err)
				return
			}
			if upload.Upload != nil && !yield(upload, nil) {
				return
			}
		}
	}
}

// upload returns the zero Upload for a record that stored no results.
func (a *Archive) upload(record journal.Record) (Upload, error) {
	entry, err := engine.DecodeEntry(record.Data)
	if err != nil || entry.Upload == nil {
		return Upload{}, err
	}
	skipped, err := get[skips](a, skipsTable, journal.DayOf(record.Time), skipsKey(record))
	skipped = cmp.Or(skipped, &skips{})
	if err != nil || skipped.All {
		return Upload{}, err
	}
	return Upload{entry.Upload, record.Seq, record.Time, skipped.Indexes, skipped.LeftOut}, nil
}
