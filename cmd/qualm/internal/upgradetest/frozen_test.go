package upgradetest

import (
	"path/filepath"
	"testing"

	"github.com/qualm/qualm/bridge/testenv"
)

func eachFormat(t *testing.T, test func(t *testing.T, folder string)) {
	folders := must(filepath.Glob("testdata/format-*"))(t)
	if len(folders) == 0 {
		t.Fatal("there is no frozen store")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) { test(t, folder) })
	}
}

var noMessages = []step{{Action: listen, Answer: map[string]any{}}}

// open starts a server on a frozen store, and checks all that can be seen of it.
func open(r *rig, f form) (transcript, *comparer) {
	recorded := readJSON[transcript](r.t, f.transcriptFile(r.folder))
	c := newComparer(recorded, f.restored)
	r.start()
	r.play(c, recorded.Opening)
	r.play(c, noMessages)
	return recorded, c
}

func TestFrozenStoresOpenWholeAndGoOnAsTheyDid(t *testing.T) {
	eachFormat(t, func(t *testing.T, folder string) {
		for _, f := range forms {
			t.Run(f.name, func(t *testing.T) {
				t.Parallel()
				r := newRig(t, folder)
				f.prepare(r)
				recorded, c := open(r, f)
				r.play(c, recorded.Continuation)
			})
			t.Run(f.name+" after a snapshot", func(t *testing.T) {
				t.Parallel()
				r := newRig(t, folder)
				f.prepare(r)
				recorded, c := open(r, f)
				r.Restart()
				r.play(c, recorded.Opening[1:]) // the messages that were owed have been sent
				r.play(c, noMessages)
				r.play(c, recorded.Continuation)
			})
		}
	})
}

func TestEachBuildOfRedisOpensTheFrozenJournal(t *testing.T) {
	eachFormat(t, func(t *testing.T, folder string) {
		testenv.EachRedis(t, func(t *testing.T, build testenv.RedisBuild) {
			r := newRig(t, folder)
			r.loadRedis(build.Start(t))
			r.unzip(replicaFile)
			open(r, knownReplica)
		})
	})
}
