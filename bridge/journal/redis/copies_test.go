package redisjournal

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// answer is what a master says after a write.
type answer struct {
	master           string
	promoted, joined bool
	online, count    int
	unknown          int // replicas in a state that qualm has not heard of
	hidden           bool
	after            time.Duration
	safe             bool
}

func (a answer) info() serverInfo {
	if a.hidden {
		return parseInfo("")
	}
	flag := map[bool]int{true: 1}
	return parseInfo(fmt.Sprintf("connected_slaves:%d\r\nmaster_replid:%s\r\nmaster_replid2:0%d\r\nsync_full:%d\r\nsync_partial_ok:0\r\n",
		a.online+a.unknown, a.master, flag[a.promoted], flag[a.joined]) +
		strings.Repeat("slave0:ip=127.0.0.1,port=1,state=online,offset=1,lag=0\r\n", a.online) +
		strings.Repeat("slave1:ip=127.0.0.1,port=2,state=new\r\n", a.unknown))
}

func TestWhichCopiesSuffice(t *testing.T) {
	const long = missedFor + time.Second
	healthy := func(replicas int) answer {
		return answer{master: "a", joined: true, online: replicas, count: replicas, safe: true}
	}
	for name, answers := range map[string][]answer{
		"no replicas":                {{master: "a", safe: true}, {master: "restarted", safe: true}},
		"one that is slow is needed": {healthy(2), {master: "a", joined: true, online: 2, count: 1}},
		"one that left may have been promoted": {
			healthy(2), {master: "a", joined: true, online: 1, count: 1}, {master: "a", joined: true, online: 1, count: 1, after: long, safe: true},
		},
		"the last is never done without": {healthy(1), {master: "a", joined: true}, {master: "a", joined: true, after: time.Hour}},
		"a restarted master may be replaced by the one that has not joined": {
			healthy(2), {master: "b"}, {master: "b", joined: true, online: 1, count: 1, after: long}, {master: "b", joined: true, online: 2, count: 2, safe: true},
		},
		"one in an unknown state is needed": {
			{master: "a", online: 1, unknown: 1, count: 1},
			{master: "a", online: 1, unknown: 1, count: 2, safe: true},
		},
		"a passing doubt leaves no mark":    {{master: "a", unknown: 1}, {master: "a"}, {master: "a", after: long, safe: true}},
		"without INFO one is always needed": {{hidden: true}, {hidden: true, after: time.Hour}, {hidden: true, count: 1, safe: true}},
		"without INFO all that have confirmed are needed": {
			{hidden: true, count: 2, safe: true}, {hidden: true, count: 1}, {hidden: true, count: 1, after: long, safe: true},
		},
		"a promoted one that is alone goes on": {healthy(1), {master: "b", promoted: true, safe: true}},
		"a promoted one waits for the other": {
			healthy(2), {master: "b", promoted: true}, {master: "b", promoted: true, joined: true, online: 1, count: 1, safe: true},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := copies{logger: slog.New(slog.DiscardHandler), masters: map[string]*quorum{}}
			for i, a := range answers {
				time.Sleep(a.after)
				if err := c.check(WaitAuto, a.count, a.info()); (err == nil) != a.safe {
					t.Errorf("%s: answer %d should be safe: %t", name, i, a.safe)
				}
			}
		})
	}
}
