# Rules that are added or edited among results, and runs that have left memory.
tests:
  - name: a new or longer window is filled from stored results, each counted once
    config: {}
    defaults: {subject: bot}
    steps:
      - {at: 10m, results: [{id: a, pass: false}, {id: b, pass: false}]}
      - {at: 80m, results: [{id: a, pass: false}, {id: c, pass: false}]}
      - {at: 90m, config: {rules: [{alert: Failing, over: 1h, when: failures > 2}]}}
      - {at: 91m, groups: [{rule: Failing, outcome: ok, value: 1}]}
      - {at: 92m, config: {rules: [{alert: Failing, over: 2h, when: failures > 2}]}}
      - {at: 93m, firing: [{rule: Failing, value: 3}]}

  - name: a rule edited to compare with the previous run knows the one that it has seen
    config: {rules: [{alert: Low, when: score < 0.1}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{run: r1, score: 0.9, pass: true}]}
      - {at: 2h, config: {rules: [{alert: Low, when: pass_rate < previous - 0.5}]}}
      - {at: 3h, results: [{run: r2, score: 0.9, pass: false}], firing: [{rule: Low, limit: 0.5}]}

  - name: narrowing a rule ends the incidents that it no longer covers, without a recovery
    config: {rules: [{alert: Failing, when: failures > 0}]}
    defaults: {subject: bot, pass: false}
    steps:
      - {at: 1h, results: [{check: a}, {check: b}], firing: [{rule: Failing}, {rule: Failing}]}
      - {at: 2h, config: {rules: [{alert: Failing, match: 'check="a"', when: failures > 0}]}}
      - {at: 3h, results: [{check: a, pass: true}, {check: b, pass: true}], recovered: [{rule: Failing, check: a}]}

  - name: a run can be pinned and retried days after it completed
    config: {rules: [{alert: Failing, when: failures > 0}, {alert: Below, when: pass_rate < pinned}]}
    defaults: {subject: bot, run: r1}
    steps:
      - {at: 1h, results: [{case: a, pass: true}, {case: b, pass: false}], firing: [{rule: Failing}]}
      - {at: 3d, results: [{case: b, pass: true}], recovered: [{rule: Failing}]}
      - {at: 6d, pin: {}}
      - at: 7d
        results: [{run: r2, case: a, pass: true}, {run: r2, case: b, pass: false}]
        firing: [{rule: Failing}, {rule: Below, limit: 1}]

  - name: a sharded run is judged when its last shard arrives, or six hours after the latest
    config: {rules: [{alert: Failing, when: failures > 0}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, shard: 1/2, results: [{run: r1, case: a, pass: false}]}
      - {at: 4h, shard: 2/2, results: [{run: r1, case: b, pass: true}], firing: [{rule: Failing}]}
      - {at: 5h, shard: 1/2, results: [{run: r1, case: a, pass: true}], recovered: [{rule: Failing}]}
      - {at: 6h, shard: 2/2, results: [{run: r2, case: b, pass: false}]}
      - at: 11h59m
      - {at: 12h, firing: [{rule: Failing}]}

  - name: more of a run does not undo a person's resolving it
    config: {rules: [{alert: Failing, when: failures > 0}]}
    defaults: {subject: bot, run: r1, pass: false}
    steps:
      - {at: 1h, results: [{case: a}], firing: [{rule: Failing}]}
      - {at: 2h, resolve: {rule: Failing}}
      - {at: 3h, results: [{case: b}], groups: [{rule: Failing, state: suppressed, value: 2}]}

  - name: a run below the fallback does not become the baseline that recovers it
    config: {rules: [{alert: Fell, when: score < previous, fallback: 0.5}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{run: r1, score: 0.3}], firing: [{rule: Fell, limit: 0.5}]}
      - {at: 2h, results: [{run: r2, score: 0.3}], groups: [{rule: Fell, state: firing, limit: 0.5}]}

  - name: cases that mostly error cannot recover a comparison of cases
    config: {rules: [{alert: Broke, when: newly_failing > 0}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{run: r1, case: a, pass: true}, {run: r1, case: b, pass: true}, {run: r1, case: c, pass: true}]}
      - {at: 2h, results: [{run: r2, case: a, pass: true}, {run: r2, case: b, pass: false}], firing: [{rule: Broke}]}
      - at: 3h
        results: [{run: r3, case: a, pass: true}, {run: r3, case: b, error: timeout}, {run: r3, case: c, error: timeout}]
        groups: [{rule: Broke, state: firing, outcome: insufficient_data}]

  - name: an expected group that appears with further labels is watched once
    config: {rules: [{alert: Silent, absent: 2h, expect: [{subject: bot, check: tone}]}]}
    defaults: {subject: bot, check: tone, env: prod}
    steps:
      - {at: 2h, firing: [{rule: Silent, env: ""}]}
      - {at: 3h, results: [{pass: true}], recovered: [{rule: Silent, env: ""}]}
      - {at: 5h, firing: [{rule: Silent, env: prod}]}

  - name: calls that take exactly the limit do not breach it
    config: {rules: [{alert: Slow, over: 10m, when: latency_p95 > 5s}, {alert: Slower, over: 10m, when: latency_p95 > 100ms}]}
    steps:
      - {at: 1m, results: [{subject: a, latency: 5, times: 40}, {subject: b, latency: 0.1, times: 40}]}
      - {at: 5m, firing: [{rule: Slower, subject: a, value: 5}]}

  - name: a window's baseline is not compared across a change of judge, but two judges at once are
    config: {rules: [{alert: Fell, over: 1h, every: 1h, min_samples: 1, when: score < previous - 0.1}]}
    steps:
      - at: 30m
        results: [{subject: swap, score: 0.9, judge: a}, {subject: panel, score: 0.9, judge: a}, {subject: panel, score: 0.9, judge: b}]
      - at: 90m
        results: [{subject: swap, score: 0.5, judge: b}, {subject: panel, score: 0.5, judge: a}, {subject: panel, score: 0.5, judge: b}]
      - at: 2h1m
        firing: [{rule: Fell, subject: panel}]
        groups: [{rule: Fell, subject: swap, outcome: baseline_unavailable}]

  - name: a review pairs with the judge's verdict without repeating its suite, and counts once
    config: {rules: [{alert: Off, over: 1h, when: disagreement > 0.4, min_samples: 2}]}
    defaults: {subject: bot, check: tone}
    steps:
      - {at: 10m, results: [{suite: s, run: r1, case: a, pass: true}, {suite: s, run: r1, case: b, pass: true}]}
      - {at: 5h, results: [{case: a, pass: false, human: true, times: 3}, {case: b, pass: true, human: true}]}
      - {at: 5h2m, firing: [{rule: Off, suite: s, value: 0.5}]}

  - name: a silence that is allowed to outlast retention still alerts
    config: {rules: [{alert: Silent, absent: 40d}]}
    steps:
      - {at: 1d, results: [{subject: monthly, pass: true}]}
      - {at: 40d23h}
      - {at: 41d, firing: [{rule: Silent}]}

  - name: a day on which the judge mostly errors does not recover a drift
    config: {rules: [{alert: Drift, drift: {min_days: 2}}]}
    defaults: {subject: bot, score: 0.9}
    steps:
      - {at: 2d12h, results: [{time: 6h}, {time: 1d6h}]}
      - {at: 2d13h, results: [{run: r1, score: 0.5}], firing: [{rule: Drift}]}
      - at: 3d13h
        results: [{run: r2}, {run: r2, error: timeout, times: 9}]
        groups: [{rule: Drift, state: firing, outcome: insufficient_data}]
