# Time during which qualm was not running is no evidence.
tests:
  - name: downtime counts towards no silence, quiet spell or settling run
    config:
      rules:
        - {alert: Silent, absent: 1h}
        - {alert: Crashed, match: 'outcome="error"', event: {}}
        - {alert: Failing, runs_only: true, when: failures > 0}
    defaults: {subject: bot}
    steps:
      - {at: 1h, partial: true, results: [{error: crashed}, {run: r1, case: a, pass: false}], firing: [{rule: Crashed}]}
      - at: 1h2m
      - {at: 9h2m, restart: true}
      - at: 9h4m
      - {at: 9h5m, recovered: [{rule: Crashed}], firing: [{rule: Failing}]}
      - at: 9h59m
      - {at: 10h, firing: [{rule: Silent, value: 3600}]}

  - name: a total holds while over a tenth of its window was downtime, and only the latest slot is judged
    config:
      rules:
        - {alert: NoTraffic, over: 1h, when: count < 1}
        - {alert: Low, over: 10m, every: 10m, when: failures > 0}
    defaults: {subject: bot}
    steps:
      - {at: 1m, results: [{pass: true}]}
      - {at: 25m, results: [{pass: false}]}
      - at: 5h
        restart: true
        groups: [{rule: NoTraffic, outcome: insufficient_data, why: 'qualm was down for 1h of the window'}]
      - at: 5h54m
      - {at: 5h55m, firing: [{rule: NoTraffic, value: 0}]}
