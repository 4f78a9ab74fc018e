package redisjournal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// tailsInMemory leaves room for several projects, each with two tails and two snapshots.
const tailsInMemory = 32

// checkServers refuses a Redis that would lose data, and sizes the tail to its memory.
func (s *Store) checkServers(ctx context.Context) error {
	tail := defaultTail
	err := s.eachMaster(ctx, func(node *redis.Client) error {
		info, err := fetchServerInfo(ctx, node)
		if err != nil {
			return err
		}
		if info.maxMemory > 0 {
			tail = min(tail, info.maxMemory/tailsInMemory)
		}
		if err := checkServer(info); err != nil {
			return err
		}
		if err := s.checkSettings(ctx, node, info); err != nil {
			return err
		}
		return s.checkReplicas(ctx, node, info)
	})
	s.options.Tail = cmp.Or(s.options.Tail, tail)
	return err
}

func checkServer(info serverInfo) error {
	major, _, _ := strings.Cut(info.version, ".")
	switch number, err := strconv.Atoi(major); {
	case err == nil && number < 7:
		return fmt.Errorf("it is version %s, and qualm needs 7.0 or later", info.version)
	case info.mode == "sentinel":
		return errors.New("it is a Sentinel; add ?master_name=NAME to the URL")
	case info.isReplica:
		return errors.New("it is a replica of another Redis, and takes no writes; give the master's address")
	}
	return nil
}

// checkSettings falls back on INFO where CONFIG is forbidden, as on most hosted services.
func (s *Store) checkSettings(ctx context.Context, node *redis.Client, info serverInfo) error {
	logger := s.options.Logger.With("redis", s.nameOf(node))
	var fixes, hidden []string
	for _, setting := range []struct{ name, wanted, inInfo, harm string }{
		{"appendonly", "yes", info.appendOnly, "a restart would lose acknowledged results"},
		{"maxmemory-policy", "noeviction", info.maxMemoryPolicy, "it may evict the journal or its lease"},
		{"appendfsync", "always", "", ""},
	} {
		values, err := node.ConfigGet(ctx, setting.name).Result()
		if err != nil && !isRefusal(err) {
			return err
		}
		switch value := cmp.Or(values[setting.name], setting.inInfo); {
		case value == setting.wanted:
		case value == "":
			hidden = append(hidden, setting.name+" "+setting.wanted)
		case setting.harm == "":
			logger.Warn("A power cut of Redis's machine can lose its last writes; set `appendfsync always`", setting.name, value)
		default:
			fixes = append(fixes, fmt.Sprintf("with `%s %s` %s; set `%s %s`", setting.name, value, setting.harm, setting.name, setting.wanted))
		}
	}
	if len(hidden) > 0 {
		logger.Warn("Redis hides its settings, so they are unchecked; make sure of them, or results may be lost", "needed", strings.Join(hidden, ", "))
	}
	if len(fixes) > 0 {
		return fmt.Errorf("%s would lose data: %s", s.nameOf(node), strings.Join(fixes, "; and "))
	}
	return nil
}

// checkReplicas counts a server's replicas with WAIT if INFO does not list them. With none it
// refuses the server, because nothing would show one that joins later.
func (s *Store) checkReplicas(ctx context.Context, node *redis.Client, info serverInfo) error {
	if info.replicasErr == nil || s.options.Wait == WaitNever {
		return nil
	}
	// Asked for more than there are, WAIT times out and returns how many there are.
	count, err := node.Wait(ctx, math.MaxInt16, waitTimeout).Result()
	if err != nil && !isRefusal(err) {
		return err
	}
	if count == 0 {
		return fmt.Errorf("%s: %w", s.nameOf(node), unknownReplicas(info.replicasErr))
	}
	s.replicas.observe(int(count))
	return nil
}

// nameOf names a server in a message. Behind Sentinel, the client does not give its address.
func (s *Store) nameOf(node *redis.Client) string {
	if s.sentinel {
		return "Sentinel's master"
	}
	return node.Options().Addr
}
