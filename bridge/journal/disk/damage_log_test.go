package disk

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyALostTableCountsAsDamageOnceItIsGone(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir, Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	table := filepath.Join(dir, "db", "999999.sst")

	s.damage.record(&damagedTable{table, errors.New("checksum mismatch")})
	if s.Damaged() {
		t.Error("a table that retention removed just after a failed read counts as damage")
	}
	_, lost := os.Open(table)
	s.damage.record(&damagedTable{table, lost})
	if !s.Damaged() {
		t.Error("a table that a read could not find does not count as damage")
	}
}
