package series

import (
	"encoding/binary"
	"strings"
	"unique"
	"unsafe"

	"github.com/qualm/qualm/exporter/result"
)

// ID is the hash of a result's subject, check and id. Zero means "none".
type ID [2]uint64

// Row is one result of a run.
type Row struct {
	ID ID
	// Request identifies the request that sent the result.
	Request           uint64
	Case, Reason, URL string
	Version, Judge    string
	Facts             Facts
}

const rowBytes = int(unsafe.Sizeof(Row{}))

func (row *Row) bytes() int { return rowBytes + len(row.Case) + len(row.Reason) + len(row.URL) }

// setTexts copies the texts into the row with one allocation.
func (row *Row) setTexts(name, reason, url string) {
	text := strings.Join([]string{name, reason, url}, "") // unlike +, Join copies even if only one text is not empty
	row.Case, text = text[:len(name)], text[len(name):]
	row.Reason, row.URL = text[:len(reason)], text[len(reason):]
}

func (row *Row) setWord(word string) {
	if word != "" {
		row.Facts.Word = unique.Make(word).Value()
	}
}

// Example returns what an alert shows of the row.
func (row *Row) Example(check string, badness float64) Example {
	return Example{
		Check: check, Case: row.Case, Outcome: row.Facts.Outcome.String(), Score: row.Facts.Score,
		Reason: row.Reason, URL: row.URL, Badness: badness,
	}
}

// Rows has its own encoding, since a run may have a million of them. After a count, each
// row is a header of fixed size and then a record as in result.Batch.
type Rows []Row

const rowHead = 8 + 8 + 8 + 3

// StoredSize returns the size of the stored form, or a little more.
func (rows Rows) StoredSize() int {
	const maskBytes, lengthBytes, numberBytes = 4, 2, 8
	size := 4
	for i := range rows {
		row, f := &rows[i], &rows[i].Facts
		size += rowHead + maskBytes
		for _, text := range [...]string{row.Case, row.Reason, row.URL, row.Version, row.Judge} {
			size += len(text) + lengthBytes*count(text != "")
		}
		for _, present := range [...]bool{f.Score.Valid, f.Latency.Valid, f.Cost.Valid, f.Tokens.Valid, f.Weight != 1} {
			size += numberBytes * count(present)
		}
	}
	return size
}

// MarshalBinary returns the stored form.
func (rows Rows) MarshalBinary() ([]byte, error) {
	data := binary.LittleEndian.AppendUint32(make([]byte, 0, rows.StoredSize()), uint32(len(rows)))
	var r result.Result
	for i := range rows {
		row, f := &rows[i], &rows[i].Facts
		for _, word := range [...]uint64{row.ID[0], row.ID[1], row.Request} {
			data = binary.LittleEndian.AppendUint64(data, word)
		}
		r.Case, r.Reason, r.URL, r.Version, r.Judge = row.Case, row.Reason, row.URL, row.Version, row.Judge
		r.Score, r.Latency, r.Cost, r.Tokens, r.Grade = f.Score, f.Latency, f.Cost, f.Tokens, f.Word
		r.N = result.Number{Value: f.Weight, Valid: f.Weight != 1}
		data = append(data, byte(f.Outcome), byte(f.Pair), byte(count(f.Inverted)))
		data = r.Append(data)
	}
	return data, nil
}

// UnmarshalBinary reads the stored form.
func (rows *Rows) UnmarshalBinary(data []byte) (err error) {
	length := int(binary.LittleEndian.Uint32(data))
	*rows = make(Rows, length, length+length/64) // so that a few late results do not have all rows copied
	var r result.Result
	rest := result.Batch(data[4:])
	for i := range *rows {
		row, head := &(*rows)[i], []byte(rest[:rowHead])
		rest, err = rest[rowHead:].Decode(&r)
		if err != nil {
			return err
		}
		row.ID = ID{binary.LittleEndian.Uint64(head), binary.LittleEndian.Uint64(head[8:])}
		row.Request = binary.LittleEndian.Uint64(head[16:])
		row.Version, row.Judge = unique.Make(r.Version).Value(), unique.Make(r.Judge).Value()
		row.setTexts(r.Case, r.Reason, r.URL)
		row.Facts = Facts{
			Outcome: result.Outcome(head[24]), Pair: Pair(head[25]), Inverted: head[26] != 0,
			Weight: r.Weight(), Score: r.Score, Latency: r.Latency, Cost: r.Cost, Tokens: r.Tokens,
		}
		row.setWord(r.Grade)
	}
	return nil
}
