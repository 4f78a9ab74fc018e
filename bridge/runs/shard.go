package runs

import (
	"fmt"
	"slices"

	"github.com/qualm/qualm/internal/usertext"
)

// Shard is the Index-th of a run's parts, counted from 1.
type Shard struct {
	Index int `cbor:"Index"`
	Of    int `cbor:"Of"`
}

const maxShards = 10_000

// Set reads I/N, as a command-line flag does.
func (s *Shard) Set(text string) error {
	_, err := fmt.Sscanf(text, "%d/%d", &s.Index, &s.Of)
	if err != nil || text != s.String() || s.Index < 1 || s.Index > s.Of || s.Of > maxShards {
		return fmt.Errorf("%s is not a shard; write I/N with I from 1 to N and N up to %d, such as 2/4", usertext.Quote(text), maxShards)
	}
	return nil
}

func (s *Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Of) }

// AddShard notes that a shard has arrived.
func (r *Run) AddShard(s Shard) {
	if r.Shards != s.Of {
		r.Shards, r.ShardsIn = s.Of, nil
	}
	if i, found := slices.BinarySearch(r.ShardsIn, s.Index); !found {
		r.ShardsIn = slices.Insert(r.ShardsIn, i, s.Index)
	}
}

// ShardsMissing returns how many shards are still to come.
func (r *Run) ShardsMissing() int { return r.Shards - len(r.ShardsIn) }
