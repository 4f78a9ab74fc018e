package redisjournal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// serverInfo is what qualm needs of INFO. All of INFO is read here, by field
// name, because Redis and Valkey add and rename fields between versions. A
// field that the server did not give is empty.
type serverInfo struct {
	version         string
	mode            string // standalone, sentinel or cluster
	isReplica       bool
	uptime          time.Duration
	maxMemory       int
	maxMemoryPolicy string
	appendOnly      string // yes or no, as CONFIG gives it

	replicationID string
	promoted      bool // it was a replica before it became the master
	neverJoined   bool // no replica has joined it since it started
	// departures counts the replicas' connections that have ended since it started.
	departures int

	online    int // replicas that have loaded a copy, and so may be promoted
	keepingUp int // those of them that have answered lately
	unknown   int // replicas whose state could not be read
	// replicasErr says why the server may have more replicas than the online ones.
	replicasErr error
}

// maxLag is in seconds. A healthy replica reports once a second.
const maxLag = 1

func parseInfo(text string) serverInfo {
	var info serverInfo
	var connected, fullSyncs, partialSyncs string
	listed := 0
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch name {
		case "redis_version": // Valkey gives the version that it is compatible with
			info.version = value
		case "redis_mode", "server_mode":
			info.mode = cmp.Or(info.mode, value)
		case "cluster_enabled":
			if value == "1" {
				info.mode = "cluster"
			}
		case "role":
			info.isReplica = isReplicaRole(value)
		case "uptime_in_seconds":
			info.uptime, _ = time.ParseDuration(value + "s")
		case "maxmemory":
			info.maxMemory, _ = strconv.Atoi(value)
		case "maxmemory_policy":
			info.maxMemoryPolicy = value
		case "aof_enabled":
			info.appendOnly = map[string]string{"0": "no", "1": "yes"}[value]
		case "master_replid", "primary_replid":
			info.replicationID = value
		case "master_replid2", "primary_replid2":
			info.promoted = strings.Trim(value, "0") != ""
		case "sync_full":
			fullSyncs = value
		case "sync_partial_ok":
			partialSyncs = value
		case "connected_slaves", "connected_replicas":
			connected = value
		default:
			if isReplicaLine(name) {
				listed++
				info.addReplica(value)
			}
		}
	}
	info.neverJoined = fullSyncs == "0" && partialSyncs == "0"

	// The total is a check on the list: it shows lines that were not recognized.
	total, err := strconv.ParseUint(connected, 10, 16)
	switch {
	case err != nil:
		info.replicasErr = errors.New("INFO gives no number for connected_slaves")
	case int(total) > listed:
		info.unknown += int(total) - listed
		info.replicasErr = fmt.Errorf("INFO counts %d replicas and lists %d", total, listed)
	}

	full, _ := strconv.Atoi(fullSyncs)
	partial, _ := strconv.Atoi(partialSyncs)
	info.departures = full + partial - int(total)
	return info
}

func isReplicaRole(role string) bool { return role == "slave" || role == "replica" }

// isReplicaLine reports whether a field is named like slave0.
func isReplicaLine(name string) bool {
	prefix := strings.TrimRight(name, "0123456789")
	return prefix != name && isReplicaRole(prefix)
}

// addReplica counts one that is described like "ip=10.0.0.2,port=6379,state=online,offset=14,lag=0".
func (info *serverInfo) addReplica(description string) {
	var state, lag, suffix string
	for field := range strings.SplitSeq(description, ",") {
		switch name, value, _ := strings.Cut(field, "="); name {
		case "state":
			state = value
		case "lag":
			lag = value
		case "type":
			suffix = value
		}
	}
	if suffix == "rdb-channel" { // Valkey's second connection to a replica that is loading
		return
	}
	switch state {
	case "wait_bgsave", "send_bulk", "send_bulk_and_stream", "bg_transfer", "rdb_transmitted":
		return // it is loading its copy, and cannot confirm anything yet
	case "online":
		// The lag is negative after the server's clock is set back.
		if seconds, err := strconv.Atoi(lag); err == nil {
			info.online++
			if seconds <= maxLag {
				info.keepingUp++
			}
			return
		}
	}
	info.unknown++
	info.replicasErr = fmt.Errorf("INFO gives no known state and lag for the replica %q", description)
}

// readInfo takes the reply to INFO. A refusal is no error, since a hosted Redis or an ACL may hide INFO.
func readInfo(reply *redis.StringCmd) (serverInfo, error) {
	text, err := reply.Result()
	if isRefusal(err) {
		return serverInfo{replicasErr: fmt.Errorf("INFO is refused: %s", err.Error())}, nil // not wrapped: it is not the write's error
	}
	return parseInfo(text), err
}

// isRefusal tells an error that Redis replied with from a failure to reach it.
func isRefusal(err error) bool {
	_, refused := errors.AsType[redis.Error](err)
	return refused
}

// fetchServerInfo reads a server's INFO. If that is forbidden it uses HELLO, which no ACL can forbid.
func fetchServerInfo(ctx context.Context, node redis.UniversalClient) (serverInfo, error) {
	if err := node.Ping(ctx).Err(); err != nil {
		return serverInfo{}, err
	}
	info, err := readInfo(node.Info(ctx))
	if err != nil || info.version != "" {
		return info, err
	}
	hello := redis.NewMapStringInterfaceCmd(ctx, "hello")
	if err := node.Process(ctx, hello); err != nil && !isRefusal(err) {
		return info, err
	}
	field := func(name string) string {
		value, _ := hello.Val()[name].(string)
		return value
	}
	info.version = field("version")
	info.mode = cmp.Or(info.mode, field("mode"))
	info.isReplica = info.isReplica || isReplicaRole(field("role"))
	return info, nil
}
