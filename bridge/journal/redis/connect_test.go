package redisjournal_test

import (
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	commoncfg "github.com/prometheus/common/config"

	"github.com/qualm/qualm/bridge/journal/journaltest"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/testenv"
)

// The ways in which a hosted Redis hides things. INFO is among the dangerous commands.
const (
	configRenamed   = `rename-command CONFIG ""`
	configForbidden = "user default on nopass ~* &* +@all -config"
	infoForbidden   = "user default on nopass ~* &* +@all -@dangerous"
)

func wantRefusal(t *testing.T, url string, texts ...string) {
	t.Helper()
	_, err := redisjournal.Connect(t.Context(), redisjournal.Options{URL: url})
	journaltest.WantError(t, err, texts...)
}

func TestARedisThatWouldLoseDataIsRefused(t *testing.T) {
	t.Parallel()
	testenv.EachRedis(t, func(t *testing.T, build testenv.RedisBuild) {
		for _, access := range []string{"", configRenamed, configForbidden} {
			server := build.Start(t, access, "appendonly no", "maxmemory-policy volatile-lru")
			wantRefusal(t, server.URL, "with `appendonly no`", "set `appendonly yes`", "with `maxmemory-policy volatile-lru`", "set `maxmemory-policy noeviction`")
		}
		wantRefusal(t, build.Start(t, infoForbidden).URL, "cannot tell", "+info", "--redis.wait=never")
	})
}

func TestAServerThatIsNoMasterIsRefused(t *testing.T) {
	t.Parallel()
	testenv.EachRedis(t, func(t *testing.T, build testenv.RedisBuild) {
		master := build.Start(t)
		follower := master.Follower(t)
		wantRefusal(t, follower.URL, "give the master's address")
		wantRefusal(t, "redis://"+master.Sentinel(t, 1).Address, "add ?master_name=")
		wantRefusal(t, build.Start(t, infoForbidden, "replicaof "+strings.Replace(master.Address, ":", " ", 1)).URL, "give the master's address")
	})
}

func TestWhatCannotBeCheckedIsSaid(t *testing.T) {
	t.Parallel()
	testenv.EachRedis(t, func(t *testing.T, build testenv.RedisBuild) {
		for line, want := range map[string]string{
			configRenamed:          `needed="appendfsync always"`,
			infoForbidden:          `needed="appendonly yes, maxmemory-policy noeviction, appendfsync always"`,
			"appendfsync everysec": "set `appendfsync always`",
			"appendfsync always":   "",
		} {
			var log strings.Builder
			options := redisjournal.Options{URL: build.Start(t, line).URL, Wait: redisjournal.WaitNever, Logger: slog.New(slog.NewTextHandler(&log, nil))}
			say(t, join(t, connect(t, options)), "works")
			if !strings.Contains(log.String(), want) || want == "" && log.Len() > 0 {
				t.Errorf("with %s it logged %q, want %q", line, log.String(), want)
			}
		}
	})
}

func TestAClusterIsRecognizedWithoutInfo(t *testing.T) {
	t.Parallel()
	nodes := testenv.RedisCluster(t)
	for _, node := range nodes {
		journaltest.Must(t, node.Client.Do(t.Context(), "acl", "setuser", "default", "-@dangerous").Err())
	}
	for _, node := range nodes {
		say(t, join(t, connect(t, redisjournal.Options{URL: node.URL, Wait: redisjournal.WaitNever})), "works")
	}
}

func TestTLSAndPasswords(t *testing.T) {
	t.Parallel()
	const secret = "s3cret/word"
	issuer, dir := httptest.NewTLSServer(nil), t.TempDir() // for its certificate, which names 127.0.0.1
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	journaltest.Must(t, err)
	certFile := testenv.WriteFile(t, dir, "cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	keyFile := testenv.WriteFile(t, dir, "key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	secure := testenv.FreeAddress(t)
	server := testenv.Redis(t, "requirepass "+secret, "tls-port "+strings.TrimPrefix(secure, "127.0.0.1:"),
		"tls-cert-file "+certFile, "tls-key-file "+keyFile, "tls-auth-clients no")
	passwordFile, trust := testenv.WriteFile(t, dir, "password", secret+"\r\n"), commoncfg.TLSConfig{CAFile: certFile}

	say(t, join(t, connect(t, redisjournal.Options{URL: "rediss://" + secure, PasswordFile: passwordFile, TLS: trust})), "over TLS")
	say(t, join(t, connect(t, redisjournal.Options{URL: "redis://:s3cret%2Fword@" + server.Address + "/3"})), "in the URL")
	for want, o := range map[string]redisjournal.Options{
		"certificate":     {URL: "rediss://" + secure, PasswordFile: passwordFile},
		"NOAUTH":          {URL: server.URL},
		"WRONGPASS":       {URL: "redis://:s3cret@" + server.Address},
		"percent-encode":  {URL: "redis://:" + secret + "@" + server.Address},
		"the URL is not ": {URL: server.URL + "?password=" + secret},
		"give only one":   {URL: "redis://:s3cret@" + server.Address, PasswordFile: passwordFile},
		"write rediss://": {URL: server.URL, TLS: trust},
	} {
		_, err := redisjournal.Connect(t.Context(), o)
		journaltest.WantError(t, err, want)
		if strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the error shows the password: %v", err)
		}
	}
}
