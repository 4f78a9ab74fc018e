package result

import "testing"

const typicalRecord = `{"subject":"support-bot","check":"tone","score":0.42,"reason":"Dismissive about the refund, and no apology.","suite":"nightly",` +
	`"run":"128","case":"refund-7","env":"prod","version":"v4","labels":{"language":"de"},"time":"2026-01-01T08:00:00Z"}`

func BenchmarkRecord(b *testing.B) {
	results, err := read(typicalRecord)
	if err != nil {
		b.Fatal(err)
	}
	r, body := &results[0], []byte(typicalRecord)
	buf := r.Append(nil)
	batch := Batch(buf)
	b.Run("Append", func(b *testing.B) {
		for b.Loop() {
			buf = r.Append(buf[:0])
		}
	})
	b.Run("Next", func(b *testing.B) {
		for b.Loop() {
			batch.Next(r)
		}
	})
	b.Run("ReadJSON", func(b *testing.B) {
		for b.Loop() {
			if err := ReadJSON(body, func(r *Result) error { return r.Normalize(now) }); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("AppendJSON", func(b *testing.B) {
		for b.Loop() {
			buf = r.AppendJSON(buf[:0])
		}
	})
}
