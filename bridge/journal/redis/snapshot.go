package redisjournal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/internal/wire"
)

// chunkSize is small, so that Redis can serve other clients between chunks.
const chunkSize = 1 << 20

// chunkFields names a part's chunks by its checksum, so that concurrent saves never overwrite each other.
func chunkFields(p wire.Part) (fields []string) {
	for offset := uint64(0); offset < p.Size; offset += chunkSize {
		fields = append(fields, fmt.Sprintf("%016x:%d:%d", p.Hash, p.Size, offset))
	}
	return fields
}

const chunkScript = evenIfFull + `
if deposed() then return notHolder end
return redis.call('HSET', KEYS[2], ARGV[2], ARGV[3])`

// manifestScript replaces the snapshot. It trims the stream up to an earlier snapshot, the mark,
// once Tail bytes have been written since that.
const manifestScript = evenIfFull + `
local head, log, parts = KEYS[2], KEYS[3], KEYS[4]
local seq, digest, manifest, tail = unpack(ARGV, 2, 5)
if deposed() then return notHolder end
local h = redis.call('HMGET', head, 'seq', 'snapshot', 'bytes', 'mark', 'mark_bytes')
for i = 1, 5 do h[i] = (h[i] or 0) + 0 end
if seq + 0 < h[2] or seq + 0 > h[1] then return refused('the snapshot is older than the stored one, or ahead of the journal') end
local listed = {}
for i = 6, #ARGV do
  if redis.call('HEXISTS', parts, ARGV[i]) == 0 then return refused('another snapshot was saved meanwhile') end
  listed[ARGV[i]] = true
end
redis.call('HSET', head, 'snapshot', seq, 'digest', digest, 'manifest', manifest)
for _, field in ipairs(redis.call('HKEYS', parts)) do
  if not listed[field] then redis.call('HDEL', parts, field) end
end
if h[3] - h[5] >= tail + 0 then
  redis.call('XTRIM', log, 'MINID', h[4] + 1)
  redis.call('HSET', head, 'trimmed', h[4], 'mark', seq, 'mark_bytes', h[3])
end
return 1`

// field returns a field of a hash, or nil if there is none.
func (s *slot) field(ctx context.Context, suffix, field string) (value []byte, err error) {
	err = s.call(ctx, chunkSize, func(ctx context.Context, node *redis.Client) (err error) {
		value, err = node.HGet(ctx, s.key(suffix), field).Bytes()
		if errors.Is(err, redis.Nil) {
			return nil
		}
		return err
	})
	return value, err
}

func (s *slot) manifest(ctx context.Context) (wire.Manifest, error) {
	sealed, err := s.field(ctx, "head", "manifest")
	if len(sealed) == 0 || err != nil {
		return wire.Manifest{}, err
	}
	return wire.ParseManifest(s.name, sealed)
}

// saveSnapshot writes the chunks that Redis lacks, and then the manifest.
func (s *slot) saveSnapshot(ctx context.Context, lease *Lease, snapshot journal.Snapshot, digest uint64) error {
	old, err := s.manifest(ctx)
	if err != nil && !errors.Is(err, journal.ErrDamaged) { // this snapshot replaces a damaged one
		return err
	}
	parts, _, err := wire.Plan(old, snapshot)
	if err != nil {
		return err
	}
	var stored []string
	err = s.call(ctx, 0, func(ctx context.Context, node *redis.Client) (err error) {
		stored, err = node.HKeys(ctx, s.key("parts")).Result()
		return err
	})
	if err != nil {
		return err
	}
	m := wire.Manifest{Position: wire.Position{Seq: snapshot.Seq}, Parts: parts}
	args := []any{snapshot.Seq, digest, m.Sealed(), s.store.options.Tail}
	for i, p := range parts {
		data := snapshot.State
		if i > 0 {
			data = snapshot.Segments[i-1].Data
		}
		for n, field := range chunkFields(p) {
			args = append(args, field)
			if slices.Contains(stored, field) || uint64(len(data)) != p.Size {
				continue
			}
			chunk := data[n*chunkSize : min((n+1)*chunkSize, len(data))]
			if err := s.call(ctx, len(chunk), s.eval(script{chunkScript, lease, []string{"parts"}, []any{field, chunk}}, nil)); err != nil {
				return err
			}
		}
	}
	return s.call(ctx, 0, s.eval(script{manifestScript, lease, []string{"head", "log", "parts"}, args}, nil))
}

// loadSnapshot starts again if the snapshot is replaced while it is being read.
func (s *slot) loadSnapshot(ctx context.Context) (journal.Snapshot, error) {
	var tried []byte
	var damage error
	for {
		m, err := s.manifest(ctx)
		if err != nil {
			return journal.Snapshot{}, err
		}
		if bytes.Equal(m.Sealed(), tried) {
			return journal.Snapshot{}, damage
		}
		snapshot, err := m.Load(ctx, func(p wire.Part) ([]byte, error) { return s.part(ctx, p) })
		if !errors.Is(err, journal.ErrDamaged) {
			return snapshot, err
		}
		tried, damage = m.Sealed(), err
	}
}

func (s *slot) part(ctx context.Context, p wire.Part) ([]byte, error) {
	data := make([]byte, 0, p.Size)
	for _, field := range chunkFields(p) {
		chunk, err := s.field(ctx, "parts", field)
		if err != nil {
			return nil, err
		}
		data = append(data, chunk...)
	}
	return data, p.Verify(s.name, data)
}
