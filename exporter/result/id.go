package result

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/zeebo/xxh3"
)

// Identifier derives ids for the results of one upload that have none, so that
// uploading a run twice changes nothing. The zero value is ready to use.
type Identifier struct {
	// Whole says that the upload completes its runs or is a shard. Otherwise a
	// record without a case gets no id: it could be a retry, or a new and equal result.
	Whole bool
	// Shard keeps equal records without a case apart when other shards send them.
	Shard int
	// Expected is about how many records there will be, if that is known.
	Expected int

	seen map[uint64]uint32 // how often each record has come so far
	buf  []byte
}

// Derive returns a hash of r without its time, and of its position among
// identical records. It returns nil if r has an id or none can be derived. The
// bytes are valid until the next call.
func (d *Identifier) Derive(r *Result) []byte {
	if r.ID != "" || r.Run == "" || r.Case == "" && !d.Whole {
		return nil
	}
	at, grade, pass := r.Time, r.Grade, r.Pass
	r.Time = 0
	if r.isBoolean() { // ids never change, and a tool's boolean was first read as a verdict
		r.Grade, r.Pass = "", GradeVerdict(grade)
	}
	d.buf = r.Append(d.buf[:0])
	r.Time, r.Grade, r.Pass = at, grade, pass
	if r.Case == "" {
		d.buf = binary.AppendUvarint(d.buf, uint64(d.Shard))
	}
	if d.seen == nil {
		d.seen = make(map[uint64]uint32, d.Expected)
	}
	hash := xxh3.Hash128(d.buf)
	d.seen[hash.Hi]++
	hash.Lo += uint64(d.seen[hash.Hi])
	id := hash.Bytes()
	d.buf = hex.AppendEncode(d.buf[:0], id[:])
	return d.buf
}
