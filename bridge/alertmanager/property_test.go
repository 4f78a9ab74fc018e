package alertmanager

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	"github.com/qualm/qualm/bridge/journal/journaltest"
	"github.com/qualm/qualm/bridge/testenv"
)

// Whatever happens, each receiver hears of each incident once that it fires and
// then once that it ended, and every message has news.
func TestEveryEpisodeIsToldOnceThroughOutagesCrashesAndReloads(t *testing.T) {
	for seed := range uint64(20) {
		simulate(t, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			receivers := []*testenv.Receiver{r.hosts.receiver("well"), r.hosts.receiver("ill")}
			r.embed(twoHooks)
			var all, open []string
			for step := range 60 {
				switch random.IntN(8) {
				case 0, 1:
					id := fmt.Sprint("i", step)
					all, open = append(all, id), append(open, id)
					r.open(id, "notice", fmt.Sprint(random.IntN(3)))
				case 2, 3:
					if len(open) > 0 {
						at := random.IntN(len(open))
						r.end(open[at])
						open = slices.Delete(open, at, at+1)
					}
				case 4, 5:
					receivers[random.IntN(2)].Answer([]int{200, 200, 400, 500, testenv.Hang}[random.IntN(5)])
				case 6:
					r.crash(time.Duration(random.IntN(10)) * time.Second)
				case 7:
					r.embed(strings.Replace(twoHooks, "notice", []string{"notice", "alertname", "incident"}[random.IntN(3)], 1))
				}
				r.pass(time.Duration(random.IntN(3000)) * time.Millisecond)
			}
			r.end(open...)
			for _, receiver := range receivers {
				receiver.Answer(http.StatusOK)
			}
			r.pass(time.Minute)
			r.equal("owed", r.stillOwed())
			for _, receiver := range receivers {
				checkEpisodes(r, seed, transcript(receiver), all)
			}
		})
	}
}

func checkEpisodes(t testing.TB, seed uint64, messages, incidents []string) {
	state := map[string]string{}
	for _, message := range messages {
		changed := false
		for word := range strings.FieldsSeq(message) {
			if sign, id := word[:1], word[1:]; state[id] != "+" || sign != "+" {
				state[id], changed = state[id]+sign, true
			}
		}
		if !changed {
			t.Errorf("seed %d: %q has no news, in %q", seed, message, messages)
		}
	}
	for _, id := range incidents {
		if state[id] != "+-" {
			t.Errorf("seed %d: %s was told as %q, in %q", seed, id, state[id], messages)
		}
	}
}

func TestAConfirmedSilenceSurvivesAPowerCutAtEachWrite(t *testing.T) {
	t.Parallel()
	ctx := context.Background()
	for cut, crashed := 1, true; crashed; cut++ {
		fs, confirmed := journaltest.NewCrashFS(cut), 0
		if store, err := disk.Open("data", disk.Options{FS: fs}); err == nil {
			r := newRig(t)
			r.Notifier, err = New(ctx, Options{Journal: store.Journal(journal.Shared)})
			r.must(err)
			r.Start()
			r.embed(twoHooks)
			for confirmed < 3 && r.call("POST", "/api/v2/silences", silenceJSON("a", time.Hour)).Code == http.StatusOK {
				confirmed++
			}
			_, _ = r.Close(), store.Close()
		}
		crashed = fs.Crashed()
		store, err := disk.Open("data", disk.Options{FS: fs.Restart(0)})
		if err != nil {
			t.Fatal(err)
		}
		s, err := openStore(ctx, store.Journal(journal.Shared))
		if err != nil {
			t.Fatal(err)
		}
		if kept, _, _ := s.silences.Query(ctx); len(kept) < confirmed || (!crashed && confirmed != 3) {
			t.Errorf("a cut at write %d kept %d of %d silences", cut, len(kept), confirmed)
		}
		_ = store.Close()
	}
}
