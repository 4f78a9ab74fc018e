package upgradetest

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qualm/qualm/bridge/testenv"
)

var freezeInto = flag.String("freeze", "", "the folder to freeze stores into; see freeze.sh")

// TestFreeze makes the stores and their transcripts, and checks that the code which recorded those repeats them.
func TestFreeze(t *testing.T) {
	folder := *freezeInto
	if folder == "" {
		t.Skip("freeze.sh runs this")
	}
	made := t.Run("stores", func(t *testing.T) {
		t.Run("one machine", func(t *testing.T) {
			t.Parallel()
			r := &recorder{rig: newRig(t, folder)}
			r.story()
			r.zipStore(directoryFile)
			check(t, os.WriteFile(filepath.Join(folder, backupFile), []byte(r.Get("/api/v1/backup").Want(http.StatusOK).Body), 0o644))
		})
		t.Run("Redis", func(t *testing.T) {
			t.Parallel()
			r, redis := &recorder{rig: newRig(t, folder)}, testenv.Redis(t)
			r.useRedis(redis)
			r.story()
			r.zipStore(replicaFile) // first, as a replica is never ahead of Redis
			writeJSON(t, filepath.Join(folder, redisFile), dumpRedis(t, redis.Client))
		})
	})
	if !made {
		return
	}
	for _, f := range forms {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			r := &recorder{rig: newRig(t, folder), began: time.Now()}
			f.prepare(r.rig)
			r.start()
			writeJSON(t, f.transcriptFile(folder), transcript{r.record(r.opening), r.record(r.continuation)})
			r.Stop()

			again, recorded := newRig(t, folder), readJSON[transcript](t, f.transcriptFile(folder))
			f.prepare(again)
			again.start()
			again.play(newComparer(recorded, false), slices.Concat(recorded.Opening, recorded.Continuation))
		})
	}
}

// recorder takes steps, and keeps them with their answers.
type recorder struct {
	*rig
	steps []step
	// began is on the real clock, by which deliveries are dated.
	began time.Time
}

func (r *recorder) record(part func()) []step {
	r.steps = nil
	part()
	return r.steps
}

func (r *recorder) take(s step) {
	s.Answer = r.do(s)
	r.steps = append(r.steps, s)
}

// write makes a call that must succeed.
func (r *recorder) write(method, path, body string) {
	r.t.Helper()
	r.take(step{Action: call, Method: method, Path: path, Body: body})
	if answer := r.steps[len(r.steps)-1].Answer.(map[string]any); answer["status"].(float64) >= http.StatusMultipleChoices {
		r.t.Fatalf("%s %s: %v", method, path, answer)
	}
}

func (r *recorder) post(path, body string) {
	r.t.Helper()
	r.write(http.MethodPost, "/api/v1/"+path, body)
}

func (r *recorder) push(query string, results ...string) {
	r.t.Helper()
	r.post("results?"+query, strings.Join(results, "\n"))
}

func (r *recorder) read(path string) {
	r.t.Helper()
	r.write(http.MethodGet, "/api/v1/"+path, "")
}

func (r *recorder) jumpTo(at time.Time) { r.take(step{Action: setClock, Time: at}) }

func (r *recorder) minute() { r.jumpTo(r.now().Add(time.Minute)) }

// settle gives monitors, the source and delivery the time to finish, since nothing says yet what to wait for.
func (r *recorder) settle() { time.Sleep(3 * time.Second) }

func (r *recorder) listen() {
	r.settle()
	r.take(step{Action: listen})
	r.markHeard()
}

// zipStore copies the directory of the running server, which is what kill -9 leaves.
func (r *recorder) zipStore(name string) {
	var zipped bytes.Buffer
	w := zip.NewWriter(&zipped)
	check(r.t, w.AddFS(os.DirFS(r.options.StoragePath)))
	check(r.t, w.Close())
	check(r.t, os.WriteFile(filepath.Join(r.folder, name), zipped.Bytes(), 0o644))
}

func writeJSON(t *testing.T, path string, value any) {
	var zipped bytes.Buffer
	w := must(gzip.NewWriterLevel(&zipped, gzip.BestCompression))(t)
	check(t, json.NewEncoder(w).Encode(value))
	check(t, w.Close())
	check(t, os.WriteFile(path, zipped.Bytes(), 0o644))
}
