package redisjournal

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"
)

type replicaCounts struct {
	online, keepingUp, unknown int
	doubtful                   bool
}

func (info serverInfo) counts() replicaCounts {
	return replicaCounts{info.online, info.keepingUp, info.unknown, info.replicasErr != nil}
}

// replicaLists are parts of INFO. Those with a version are as that server wrote them.
var replicaLists = map[string]struct {
	text string
	want replicaCounts
}{
	"none": {"connected_slaves:0", replicaCounts{}},
	"Redis 7.0": {
		"connected_slaves:1\r\nslave0:ip=127.0.0.1,port=31802,state=online,offset=0,lag=0\r\n", replicaCounts{online: 1, keepingUp: 1},
	},
	"Redis 8.8": {
		"connected_slaves:1\r\nslave0:ip=127.0.0.1,port=31802,state=online,offset=1,lag=0,io-thread=0\r\n", replicaCounts{online: 1, keepingUp: 1},
	},
	"Redis 8.8, loading": {
		"connected_slaves:1\r\nslave0:ip=127.0.0.1,port=31802,state=send_bulk_and_stream,offset=0,lag=0,io-thread=0\r\n", replicaCounts{},
	},
	"Valkey 9.1": {
		"connected_slaves:1\r\nslave0:ip=127.0.0.1,port=31802,state=online,offset=1,lag=1,type=replica\r\nreplicas_waiting_psync:0\r\n",
		replicaCounts{online: 1, keepingUp: 1},
	},
	"Valkey 9.1, loading": {
		"connected_slaves:2\r\nslave0:ip=127.0.0.1,port=31802,state=wait_bgsave,offset=0,lag=0,type=rdb-channel\r\n" +
			"slave1:ip=127.0.0.1,port=31802,state=bg_transfer,offset=0,lag=0,type=main-channel\r\n", replicaCounts{},
	},
	"lagging, and a clock set back": {
		"connected_slaves:3\nslave0:state=online,lag=2\nslave1:state=online,lag=10\nslave2:state=online,lag=-5", replicaCounts{online: 3, keepingUp: 1},
	},
	"other words and order": {"replica0:lag=0,ip=::1,state=online\nconnected_replicas:1", replicaCounts{online: 1, keepingUp: 1}},
	"similar names":         {"connected_slaves:0\nslave_priority:100\nslave:1\nreplica_announced:1", replicaCounts{}},
	"an unknown state":      {"connected_slaves:1\nslave0:state=streaming,lag=0", replicaCounts{unknown: 1, doubtful: true}},
	"no lag":                {"connected_slaves:1\nslave0:state=online,lag_ms=3", replicaCounts{unknown: 1, doubtful: true}},
	"an unknown line":       {"connected_slaves:2\nfollower0:state=online,lag=0\nslave1:state=online,lag=0", replicaCounts{1, 1, 1, true}},
	"no total":              {"role:master", replicaCounts{doubtful: true}},
}

func TestReplicasAreReadByField(t *testing.T) {
	for name, list := range replicaLists {
		if got := parseInfo(list.text).counts(); got != list.want {
			t.Errorf("%s: got %+v, want %+v", name, got, list.want)
		}
	}
}

func FuzzInfo(f *testing.F) {
	for _, list := range replicaLists {
		f.Add(list.text, "added=1")
	}
	f.Fuzz(func(t *testing.T, text, field string) {
		before := parseInfo(text)
		if before.keepingUp > before.online || before.unknown < 0 || before.unknown > 0 && before.replicasErr == nil {
			t.Fatalf("the counts contradict each other: %+v", before)
		}

		// Whatever else INFO holds, and whatever field a later version adds, a replica is waited for.
		field = "x" + strings.NewReplacer(",", "", "\n", "").Replace(field)
		after := parseInfo(fmt.Sprintf("slave7:%s,state=online,%[1]s,lag=0,%[1]s\r\n%s", field, text))
		if after.keepingUp != before.keepingUp+1 {
			t.Fatalf("a further replica took the count from %d to %d", before.keepingUp, after.keepingUp)
		}
		r := newReplication(slog.New(slog.DiscardHandler), new(mostReplicas), false)
		if r.check(WaitAuto, time.Now(), 0, after) == nil {
			t.Fatal("a write that no replica has was taken as safe")
		}
	})
}
