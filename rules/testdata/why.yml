# Each cause of silence, with the sentence that names it.
tests:
  - name: the run is still open, or waits for a shard
    config: {rules: [{alert: Failing, when: failures > 0}]}
    defaults: {subject: bot, pass: false}
    steps:
      - at: 1h
        partial: true
        results: [{run: r1, case: a}]
        groups: [{rule: Failing, why: 'Not firing: run "r1" is still open, and is judged when a request says complete=true, or at 2026-01-01T01:05:00Z if no more of it comes.'}]
      - at: 1h1m
        shard: 1/3
        results: [{run: r1, case: b}]
        groups: [{rule: Failing, why: 'is judged when all 3 shards have arrived (1 so far), or at 2026-01-01T07:01:00Z'}]

  - name: history
    config:
      rules: [{alert: Failing, when: failures > 0}, {alert: Low, over: 7d, when: failures > 0}, {alert: Silent, absent: 1h}]
    defaults: {subject: bot, pass: false}
    steps:
      - at: 3d
        results: [{run: r1, time: 1d}]
        groups: [{rule: Failing, why: 'Not firing: what arrived at 2026-01-04T00:00:00Z was history, over 24h old, which takes no step, so only a fresh result would be judged.'}]
      - at: 3d2h
        groups:
          - {rule: Low, why: 'it has only history (results over 24h old on arrival), which takes no step; a fresh result would be judged'}
          - {rule: Silent, why: it has only history}

  - name: late runs, late results, and results too late for every window
    config:
      rules: [{alert: Failing, when: failures > 0}, {alert: Hourly, match: 'check="live"', over: 1h, every: 1h, when: failures > 0}]
    defaults: {subject: bot}
    steps:
      - {at: 5h, results: [{run: r2, pass: true}, {suite: live, check: live, pass: true}]}
      - at: 6h30m
        results: [{run: r1, pass: false, time: 4h}, {suite: live, check: live, pass: false, time: 3h}]
        groups:
          - {rule: Failing, check: overall, why: 'Not firing: in run "r1", it came late: run "r2" had already been judged, and only a newer run counts.'}
          - {rule: Failing, check: live, why: "it came late: it is 2h older than the group's newest, and at most 1h counts"}
          - {rule: Hourly, why: '1 of its results came too late for every window, and a longer `delay` would wait for such'}

  - name: disabled
    config: {rules: [{alert: Failing, when: failures > 0}]}
    steps:
      - {at: 1h, results: [{subject: bot, pass: true}], disable: Failing}
      - {at: 2h, groups: [{rule: Failing, why: 'The rule is disabled, so it takes no step; enable it with `qualm rules enable`.'}]}
      - {at: 3h, enable: Failing, groups: [{rule: Failing, state: ok, why: 'Not firing: in the result of'}]}

  - name: too few samples, only errors, and too many errors
    config: {rules: [{alert: Low, when: pass_rate < 0.5, min_samples: 3}]}
    defaults: {subject: bot}
    steps:
      - at: 1h
        results: [{run: r1, pass: false, times: 2}]
        groups: [{rule: Low, why: 'Not firing: in run "r1", pass_rate has 2 samples and needs 3 (min_samples).'}]
      - at: 2h
        results: [{run: r2, error: timeout, times: 4}]
        groups: [{rule: Low, why: 'pass_rate has 4 errors and no sample'}]
      - at: 3h
        results: [{run: r3, error: timeout, times: 4}, {run: r3, pass: true, times: 3}]
        groups: [{rule: Low, why: 'pass_rate is 100%, not below the limit of 50%, but 4 errors outnumber its 3 samples'}]

  - name: no baseline, and another judge
    config: {rules: [{alert: Pinned, when: score < pinned}, {alert: Fell, when: score < previous}]}
    defaults: {subject: bot, check: tone, score: 0.9}
    steps:
      - at: 1h
        results: [{run: r1, judge: small}]
        groups:
          - {rule: Pinned, why: 'score has no baseline, since no run is pinned; pin one with `qualm baseline set`, or give the rule a fallback'}
          - {rule: Fell, why: 'score has no baseline, since there is no previous run; the next one will be compared with this'}
      - {at: 2h, pin: {run: r1}}
      - at: 3h
        results: [{run: r2, judge: large}, {run: r2, check: added}]
        groups:
          - {rule: Pinned, check: tone, why: 'the pinned run "r1" was judged by "small", not "large"; pin a run by the new judge'}
          - {rule: Pinned, check: added, why: 'the pinned run "r1" has no sample of it; pin a newer run'}
          - {rule: Fell, check: tone, why: 'the previous run "r1" was judged by "small", not "large"'}

  - name: a streak, already reported, acknowledged, suppressed and in cooldown
    config: {rules: [{alert: Failing, when: failures > 0, streak: 3, cooldown: 1d}]}
    defaults: {subject: bot, pass: false}
    steps:
      - at: 1h
        results: [{run: r1}, {run: r2}]
        groups: [{rule: Failing, why: 'Not firing: in run "r2", failures is 1, above the limit of 0 (1 sample); the streak is 2 of 3, so it takes 1 more in a row.'}]
      - at: 2h
        results: [{run: r3}, {run: r4}]
        firing: [{rule: Failing}]
        groups: [{rule: Failing, why: 'it was already reported as incident 1 at 2026-01-01T02:00:00Z, and the rule does not repeat.'}]
      - {at: 3h, ack: {rule: Failing}, groups: [{rule: Failing, why: 'test has acknowledged it, which stops repeats'}]}
      - at: 4h
        resolve: {rule: Failing}
        groups: [{rule: Failing, why: 'Suppressed, since a person resolved its incident while it still failed; it can fire again once it has recovered'}]
      - at: 5h
        results: [{run: r5, pass: true}, {run: r6}, {run: r7}, {run: r8}]
        groups: [{rule: Failing, why: 'but it last fired at 2026-01-01T02:00:00Z, so only a breach from 2026-01-02T02:00:00Z on fires.'}]

  - name: a value within its limit, a missing check, and an alert that has not recovered
    config: {rules: [{alert: Low, when: score < 0.8, recover_after: 2}]}
    defaults: {subject: bot, check: tone}
    steps:
      - at: 1h
        results: [{run: r1, score: 0.8001}]
        groups: [{rule: Low, why: 'Not firing: in run "r1", score is 0.8001, not below the limit of 0.8 (1 sample).'}]
      - {at: 2h, results: [{run: r2, score: 0.5}], firing: [{rule: Low}]}
      - at: 3h
        results: [{run: r3, skip: true}]
        groups: [{rule: Low, why: 'Still firing, since only an ok step recovers it: in run "r3", the run has no result for it, or only skips'}]
      - {at: 4h, results: [{run: r4, score: 0.9}], groups: [{rule: Low, why: 'but it recovers only after 2 ok steps in a row'}]}

  - name: drift and silence that are still learning
    config: {rules: [{alert: Drift, drift: {}}, {alert: Silent, absent: auto}, {alert: Crashed, match: 'outcome="error"', event: {}}]}
    defaults: {subject: bot, score: 0.9}
    steps:
      - {at: 1h, results: [{}]}
      - {at: 1d1h, results: [{}]}
      - at: 1d2h
        groups:
          - {rule: Drift, why: 'the baseline of score has 1 day and needs 5 (min_days)'}
          - {rule: Silent, why: 'it is still learning the usual gaps: it has results on 2 days, and needs 3'}
          - {rule: Crashed, why: 'Not firing: no result has matched the event.'}
