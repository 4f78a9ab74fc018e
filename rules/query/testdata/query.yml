# Alerts on the answer of another system.
tests:
  - name: with no condition each row breaches, a failure holds, and a row that is gone recovers
    config:
      datasources: {prom: {type: prometheus, url: "http://localhost:9090"}}
      rules: [{alert: Down, query: {datasource: prom, promql: up == 0}, streak: 2}]
    steps:
      - at: 1m
        answer: {rule: Down, rows: [{value: 0, app: judge}, {value: 0, app: bot}]}
      - at: 2m
        answer: {rule: Down, rows: [{value: 0, app: judge}]}
        firing: [{rule: Down, app: judge}]
      - at: 3m
        answer: {rule: Down, error: connection refused}
      - at: 4m
        answer: {rule: Down, rows: []}
        recovered: [{rule: Down, app: judge}]
