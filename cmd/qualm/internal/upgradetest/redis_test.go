package upgradetest

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// redisKey is a hash or a stream. It is kept as plain values, since Redis and Valkey do not load each other's dumps.
type redisKey struct {
	Name   string
	Hash   []redisField `json:",omitempty"`
	Stream []redisEntry `json:",omitempty"`
}

type redisField struct{ Name, Value []byte }

type redisEntry struct {
	ID     string
	Fields []redisField
}

// dumpRedis returns the keys that do not expire, which is what a long stop leaves.
func dumpRedis(t *testing.T, client *redis.Client) (keys []redisKey) {
	ctx := t.Context()
	for _, name := range must(client.Keys(ctx, "*").Result())(t) {
		if must(client.PTTL(ctx, name).Result())(t) != -1 {
			continue
		}
		key := redisKey{Name: name}
		if must(client.Type(ctx, name).Result())(t) == "stream" {
			for _, entry := range must(client.XRange(ctx, name, "-", "+").Result())(t) {
				key.Stream = append(key.Stream, redisEntry{entry.ID, fieldsOf(entry.Values)})
			}
		} else {
			key.Hash = fieldsOf(must(client.HGetAll(ctx, name).Result())(t))
		}
		keys = append(keys, key)
	}
	return keys
}

func fieldsOf[Value any](values map[string]Value) (fields []redisField) {
	for name, value := range values {
		fields = append(fields, redisField{[]byte(name), fmt.Append(nil, value)})
	}
	return fields
}

func loadRedis(t *testing.T, client *redis.Client, keys []redisKey) {
	pipe := client.Pipeline()
	for _, key := range keys {
		for _, field := range key.Hash {
			pipe.HSet(t.Context(), key.Name, field.Name, field.Value)
		}
		for _, entry := range key.Stream {
			var values []string
			for _, field := range entry.Fields {
				values = append(values, string(field.Name), string(field.Value))
			}
			pipe.XAdd(t.Context(), &redis.XAddArgs{Stream: key.Name, ID: entry.ID, Values: values})
		}
	}
	must(pipe.Exec(t.Context()))(t)
}

// fakeClockConn makes Redis tell the test's time, by which replicas date their
// entries. It replaces each use of TIME on the way to Redis.
type fakeClockConn struct {
	net.Conn
	now func() time.Time
}

func (r *rig) dialRedis(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return fakeClockConn{conn, r.now}, nil
}

func (c fakeClockConn) Write(p []byte) (int, error) {
	const inScript, command = "redis.call('TIME')", "*1\r\n$4\r\ntime\r\n"
	// The padding keeps a script's length, which has been sent before it.
	clock := fmt.Sprintf("%-*s", len(inScript), fmt.Sprintf("{'%d','0'}", c.now().Unix()))
	script := "return " + clock
	changed := bytes.ReplaceAll(p, []byte(inScript), []byte(clock))
	changed = bytes.ReplaceAll(changed, []byte(command), fmt.Appendf(nil, "*3\r\n$7\r\neval_ro\r\n$%d\r\n%s\r\n$1\r\n0\r\n", len(script), script))
	if _, err := c.Conn.Write(changed); err != nil {
		return 0, err
	}
	return len(p), nil
}
