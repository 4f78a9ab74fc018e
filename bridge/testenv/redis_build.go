package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// RedisBuild is one of the servers that qualm supports. Their replies differ.
type RedisBuild string

// The values of RedisBuild, and of QUALM_REDIS.
const (
	SystemRedis   RedisBuild = "system" // redis-server on the PATH, which in CI is Debian's
	CurrentRedis  RedisBuild = "redis"  // conda-forge's redis-server
	CurrentValkey RedisBuild = "valkey" // conda-forge's valkey-server
)

// EachRedis runs a test on every build, in parallel.
func EachRedis(t *testing.T, test func(*testing.T, RedisBuild)) {
	for _, build := range []RedisBuild{SystemRedis, CurrentRedis, CurrentValkey} {
		t.Run(string(build), func(t *testing.T) {
			t.Parallel()
			test(t, build)
		})
	}
}

func (b RedisBuild) program(t testing.TB) string {
	t.Helper()
	switch b {
	case SystemRedis:
		return Program(t, "redis-server")
	case CurrentRedis, CurrentValkey:
		cache, _ := os.UserCacheDir() // without one, the program is not found
		name := string(b) + "-server"
		return Program(t, filepath.Join(cache, "qualm-ci", name, "bin", name))
	}
	t.Fatalf("QUALM_REDIS is %q; set it to %s, %s or %s", b, SystemRedis, CurrentRedis, CurrentValkey)
	return ""
}
