package wire

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var exampleManifest = Manifest{
	Position: Position{Seq: 1, Time: 2},
	Parts:    []Part{{ID: PartID{Number: 3}, Size: 4, Hash: 5}, {ID: PartID{Segment: true, Number: 6}, Size: 7, Hash: 8}},
}

func wantSealed(t *testing.T, sealed []byte, want string) {
	t.Helper()
	data, ok := Unseal(sealed)
	if got := hex.EncodeToString(data); !ok || got != strings.ReplaceAll(want, " ", "") {
		t.Errorf("the sealed bytes are %s (intact: %t), want %s", got, ok, want)
	}
}

func TestAManifestKeepsItsStoredLayout(t *testing.T) {
	sealed := exampleManifest.Sealed()
	wantSealed(t, sealed, "0000000000000001 0000000000000002"+
		"00 0000000000000003 0000000000000004 0000000000000005"+
		"01 0000000000000006 0000000000000007 0000000000000008")
	if got, err := ParseManifest("p", sealed); err != nil || !reflect.DeepEqual(got, exampleManifest) {
		t.Errorf("it is read back as %+v (%v)", got, err)
	}
}

func TestACommitKeepsItsStoredLayout(t *testing.T) {
	wantSealed(t, SealEntries(nil, [][]byte{{0xaa, 0xbb}, {}, {0xcc}}), "03 02aabb 00 01cc")
}

func FuzzParseManifest(f *testing.F) {
	data, _ := Unseal(exampleManifest.Sealed())
	f.Add(data)
	f.Add(data[:len(data)-1])
	f.Add(data[:15])
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := ParseManifest("p", Seal(data))
		if err != nil {
			return
		}
		if again, err := ParseManifest("p", m.Sealed()); err != nil || !reflect.DeepEqual(again, m) {
			t.Errorf("%+v is read back as %+v (%v)", m, again, err)
		}
	})
}

func FuzzAppendEntries(f *testing.F) {
	f.Add([]byte{2, 1, 0xaa, 0})
	f.Add([]byte{2, 5, 0xaa})
	f.Fuzz(func(t *testing.T, data []byte) {
		entries := AppendEntries(nil, data)
		encoded, _ := Unseal(SealEntries(nil, entries))
		if again := AppendEntries(nil, encoded); !slices.EqualFunc(again, entries, bytes.Equal) {
			t.Errorf("%x is read back as %x", entries, again)
		}
	})
}
