package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

func runQualm(args ...string) (output string, status int) {
	var out strings.Builder
	status = run(context.Background(), args, strings.NewReader(""), &out, &out)
	return out.String(), status
}

// A proxy may end an answer in good order although the server broke it off.
func TestACutOffBackupLeavesTheEarlierOne(t *testing.T) {
	s := servertest.Start(t, "rules: [{alert: Low, when: score < 0.5}]")
	s.Push(`{"subject":"bot","score":0.1}`)
	whole := s.Get("/api/v1/backup").Want(http.StatusOK).Body
	dir := t.TempDir()
	path := testenv.WriteFile(t, dir, "qualm.backup", whole)
	header := strings.Index(whole, "\n") + 1
	for _, answer := range []string{"", "<html>Sign in</html>\n", whole[:header], whole[:header+4], whole[:len(whole)/2], whole[:len(whole)-1]} {
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }))
		output, status := runQualm("backup", "--url", proxy.URL, path)
		proxy.Close()
		files, _ := os.ReadDir(dir)
		if kept, _ := os.ReadFile(path); status != 1 || string(kept) != whole || len(files) != 1 {
			t.Errorf("%d of %d bytes gave status %d and the files %v: %s", len(answer), len(whole), status, files, output)
		}
	}
}

// damageOldResults spoils a block of results that a start does not read, and returns its file.
func damageOldResults(t *testing.T, s *servertest.Server) string {
	var reasons []string
	for range 200 {
		var reason strings.Builder
		for range 30 {
			reason.WriteString(rand.Text())
		}
		reasons = append(reasons, reason.String())
		s.Push(fmt.Sprintf(`{"subject":"bot","score":0.1,"reason":%q}`, reason.String()))
	}
	s.Restart() // which moves the journal into a table
	s.Stop()
	tables, _ := filepath.Glob(filepath.Join(s.Options.StoragePath, "db", "*.sst"))
	for _, table := range tables {
		data, _ := os.ReadFile(table)
		for _, reason := range reasons[60:70] { // compression may have split some
			if at := bytes.Index(data, []byte(reason[:20])); at >= 0 {
				data[at] ^= 1
				return testenv.WriteFile(t, filepath.Dir(table), filepath.Base(table), string(data))
			}
		}
	}
	t.Fatalf("none of %v has the results", tables)
	return ""
}

func TestADamagedTableIsNamed(t *testing.T) {
	s, dir := servertest.Start(t, ""), t.TempDir()
	table := damageOldResults(t, s)
	s.Restart()
	s.Get("/metrics").Want(http.StatusOK, `qualm_storage_damaged{project="default"} 0`)

	rules := testenv.WriteFile(t, t.TempDir(), "qualm.yml", "rules: [{alert: Low, when: score < 0.5}]")
	for _, args := range [][]string{{"backup", filepath.Join(dir, "qualm.backup")}, {"backtest", "--config.file", rules}} {
		output, status := runQualm(append(args, "--url", s.URL)...)
		if status == 0 || !strings.Contains(output, table) || !strings.Contains(output, "qualm restore") {
			t.Errorf("%s gave status %d: %s", args[0], status, output)
		}
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("the backup left %v", files)
	}
	s.Get("/metrics").Want(http.StatusOK, `qualm_storage_damaged{project="default"} 1`)
	if lines := strings.Count(s.Log(), `push the results since again" path=`+table); lines != 1 {
		t.Errorf("the log names the table %d times, want once", lines)
	}

	s.Stop()
	s.Options.RetentionSize = 1
	s.Restart()
	testenv.WaitFor(t, "retention removes the damage", func() bool {
		_, status := runQualm("backup", "--url", s.URL, filepath.Join(dir, "qualm.backup"))
		return status == 0 && strings.Contains(s.Get("/metrics").Body, `qualm_storage_damaged{project="default"} 0`)
	})
}

func TestSecretsAndBackupsArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no mode on Windows")
	}
	s, dir := servertest.Start(t, ""), t.TempDir()
	for name, args := range map[string][]string{"backup": {"backup", "--url", s.URL}, "token": {"token", "ci", "--scopes", "admin", "--file"}} {
		output, _ := runQualm(append(args, filepath.Join(dir, name))...)
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s wrote %v, %v: %s", name, info, err, output)
		}
	}
}
