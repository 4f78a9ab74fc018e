# Alerts on silence.
tests:
  - name: a suite that stops after a pass alerts, and recovers with its next result
    config:
      rules: [{alert: Silent, absent: 26h}]
    defaults: {subject: bot, suite: nightly, check: tone}
    steps:
      - {at: 2h, results: [{run: r1, pass: true}]}
      - {at: 1d3h, results: [{run: r2, pass: true}]}       # an hour late is within the allowed gap
      - {at: 2d4h59m, groups: [{rule: Silent, state: ok}]}
      - {at: 2d5h, firing: [{rule: Silent, suite: nightly}]}
      - {at: 3d2h30s, results: [{run: r3, pass: false}], recovered: [{rule: Silent}]}

  - name: an expected judge that has never reported alerts, though traffic goes on
    config:
      rules:
        - alert: NeverJudged
          match: 'check="tone"'
          absent: 2h
          expect: [{subject: bot, suite: live, check: tone}]
    defaults: {subject: bot, suite: live}
    steps:
      - {at: 1h, results: [{latency: 1}]}
      - {at: 1h59m, results: [{latency: 1}]}
      - {at: 2h, firing: [{rule: NeverJudged, check: tone}]}
      - {at: 3h, results: [{check: tone, score: 0.9}], recovered: [{rule: NeverJudged}]}

  - name: silence is timed from arrival, and importing old results does not end it
    config:
      rules: [{alert: Silent, absent: 6h}]
    defaults: {subject: bot, pass: true}
    steps:
      - {at: 5h, results: [{time: 1h}]}
      - at: 10h59m
      - {at: 11h, firing: [{rule: Silent}]}
      - {at: 2d, results: [{time: 12h}]}
      - {at: 2d5m, groups: [{rule: Silent, state: firing}]}

  - name: an automatic silence limit learns that weekends are quiet
    config:
      rules: [{alert: Silent, absent: auto, repeat: each}]
    defaults: {subject: bot}
    steps:
      - {at: 9h, results: [{pass: true}]}
      - {at: 1d9h, results: [{pass: true}]}
      - {at: 4d8h, groups: [{rule: Silent, outcome: insufficient_data}]}
      - {at: 4d9h, results: [{pass: true}]}    # a gap of three days, so six are allowed
      - {at: 5d9h, results: [{pass: true}]}
      - {at: 7d9h, results: [{pass: true}]}
      - {at: 13d8h, groups: [{rule: Silent, outcome: ok}]}
      - {at: 13d9h, firing: [{rule: Silent}]}
      - at: 19d8h
      - {at: 19d9h, repeated: [{rule: Silent}]}
