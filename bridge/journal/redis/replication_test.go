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
	master        string
	promoted      bool
	online, count int
	left          int // replicas that have come and gone
	unknown       int // replicas in a state that qualm has not heard of
	hidden        bool
	after         time.Duration
	late          time.Duration // how long before it is read the write was sent
	safe          bool
}

func (a answer) info() serverInfo {
	if a.hidden {
		return parseInfo("")
	}
	flag := map[bool]int{true: 1}
	return parseInfo(fmt.Sprintf("connected_slaves:%d\r\nmaster_replid:%s\r\nmaster_replid2:0%d\r\nsync_full:%d\r\nsync_partial_ok:0\r\n",
		a.online+a.unknown, a.master, flag[a.promoted], a.online+a.unknown+a.left) +
		strings.Repeat("slave0:ip=127.0.0.1,port=1,state=online,offset=1,lag=0\r\n", a.online) +
		strings.Repeat("slave1:ip=127.0.0.1,port=2,state=new\r\n", a.unknown))
}

func TestWhichCopiesSuffice(t *testing.T) {
	const long = replicaGrace + time.Second
	healthy := func(replicas int) answer {
		return answer{master: "a", online: replicas, count: replicas, safe: true}
	}
	alone := func(left int, after time.Duration, safe bool) answer {
		return answer{master: "a", online: 1, count: 1, left: left, after: after, safe: safe}
	}
	allBack := func(left int) answer { return answer{master: "a", online: 2, count: 2, left: left, safe: true} }
	for name, answers := range map[string][]answer{
		"no replicas":                {{master: "a", safe: true}, {master: "restarted", safe: true}},
		"one that is slow is needed": {healthy(2), {master: "a", online: 2, count: 1}},
		"one that left may have been promoted": {
			healthy(2), alone(1, 0, false), alone(1, long, true),
		},
		"one that left counts although another has taken its place": {
			healthy(2), alone(1, 0, false), alone(1, long, true), alone(2, time.Hour, false), alone(2, long, true),
		},
		"each that leaves gets the whole wait": {
			healthy(2), alone(1, 0, false), alone(2, replicaGrace, false), alone(2, time.Second, false), alone(2, replicaGrace, true),
		},
		"an answer that was read late does not end the wait": {
			healthy(2), alone(1, 0, false), {master: "a", online: 1, count: 1, left: 1, after: long, late: long},
		},
		"one that left and came back stalls nothing": {healthy(2), allBack(1)},
		"one that keeps reconnecting stalls writes for a while only": {
			healthy(2), alone(1, 0, false), alone(2, time.Second, false), alone(3, time.Second, false), alone(4, time.Second, false),
			alone(5, replicaGrace, true), alone(6, time.Second, true), alone(7, 2*calmFor, false),
		},
		"departures count again once all are back": {
			healthy(2), allBack(1), allBack(2), allBack(3), alone(4, 0, false), alone(5, long, false),
		},
		"a promoted one may have been replaced already": {
			healthy(2), {master: "b", promoted: true, online: 1, count: 1, left: 1},
		},
		"a restarted master waits for one that was done without": {
			healthy(2), alone(1, 0, false), alone(1, long, true), {master: "b", online: 1, count: 1},
		},
		"the last is never done without": {healthy(1), {master: "a", left: 1}, {master: "a", left: 1, after: time.Hour}},
		"a restarted master may be replaced by the one that has not joined": {
			healthy(2), {master: "b"}, {master: "b", online: 1, count: 1, after: long}, {master: "b", online: 2, count: 2, safe: true},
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
			healthy(2), {master: "b", promoted: true}, {master: "b", promoted: true, online: 1, count: 1, safe: true},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newReplication(slog.New(slog.DiscardHandler), new(mostReplicas), false)
			for i, a := range answers {
				time.Sleep(a.after)
				if err := r.check(WaitAuto, time.Now().Add(-a.late), a.count, a.info()); (err == nil) != a.safe {
					t.Errorf("%s: answer %d should be safe: %t", name, i, a.safe)
				}
			}
		})
	}
}
