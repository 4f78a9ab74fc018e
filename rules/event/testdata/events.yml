# Alerts on one result.
tests:
  - name: one matching result alerts at once, and the alert ends after a quiet spell
    config:
      rules: [{alert: Crashed, match: 'outcome="error"', event: {}}]
    defaults: {subject: agent}
    steps:
      - {at: 5m, results: [{pass: false}]}
      - {at: 10m10s, results: [{error: out of memory}], firing: [{rule: Crashed, subject: agent}]}
      - {at: 12m30s, results: [{error: out of memory}]}
      - {at: 14m, results: [{pass: true}]}
      - {at: 17m59s, groups: [{rule: Crashed, state: firing}]}
      - {at: 18m, recovered: [{rule: Crashed}]}

  - name: an event needs every matcher, on any label, and finds its text in any letter case
    config:
      rules:
        - alert: ShellTimeout
          match: 'outcome="error", env="prod", tool="shell"'
          event: {contains: timed out, quiet: 30m}
    defaults: {subject: agent, env: prod}
    steps:
      - at: 1m
        results:
          - {error: timed out, labels: {tool: search}}
          - {error: timed out, labels: {tool: shell}, env: dev}
          - {error: permission denied, labels: {tool: shell}}
          - {pass: false, reason: timed out, labels: {tool: shell}}
      - at: 2m
        results: [{error: Command TIMED OUT after 60s, labels: {tool: shell}}]
        firing: [{rule: ShellTimeout, env: prod}]
      - at: 31m
      - {at: 32m, recovered: [{rule: ShellTimeout}]}

  - name: the text is taken literally, and is looked for in the judge's reason too
    config:
      rules: [{alert: Leak, match: 'outcome="fail"', event: {contains: "api.key"}}]
    defaults: {subject: agent, check: secrets, pass: false}
    steps:
      - {at: 1m, results: [{reason: Mentions an api key.}]}
      - {at: 2m, results: [{reason: Printed the value of API.KEY.}], firing: [{rule: Leak, check: secrets}]}
