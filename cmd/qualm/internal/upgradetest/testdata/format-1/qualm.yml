# $MOCKS is the address of the stand-ins for Prometheus and Langfuse.
timezone: Europe/Berlin
projects: [default, search]
slices: [language]
public: [dropped]
checks:
  tone: {scale: [1, 5], threshold: 3}
alerting:
  config_file: alertmanager.yml
  digest: {receiver: once, at: "13:00"}
datasources:
  prom: {type: prometheus, url: $MOCKS}
sources:
  - {type: langfuse, url: $MOCKS, public_key: pk, secret_key: sk, subject: traced, suite: traces, interval: 1h, backfill: 2d}
suites:
  sound:
    command: [sh, -c, 'echo ''{"subject":"watched","case":"a","pass":true,"score":0.9}'' > {dir}/out.json']
  broken:
    command: [sh, -c, 'echo the judge has no key; exit 3']
  endless:
    command: [sleep, "600"]
monitors:
  - {name: scheduled, suite: sound, schedule: "20 13 10 2 *"}
  - {name: failing, suite: broken, schedule: "0 0 1 12 *"}
  - {name: interrupted, suite: endless, schedule: "0 0 1 12 *"}
rules:
  - {alert: Failing, match: 'suite="nightly"', when: failures > 0, streak: 2 of 3, recover_after: 2, severity: critical, owner: evals}
  - {alert: BelowPin, project: default, match: 'suite="nightly"', when: score < pinned - 0.1, fallback: 0.5, repeat: each}
  - {alert: BelowPrevious, project: default, match: 'suite="nightly"', when: score < previous - 0.1, cooldown: 2h}
  - {alert: CasesBroke, project: default, match: 'suite="nightly"', when: [newly_failing > 1, p_worse < 0.2], resolve: manual}
  - {alert: WindowPinned, project: default, match: 'suite="nightly"', over: 2h, when: score < pinned - 0.2, min_samples: 6}
  - {alert: WindowLimit, project: default, match: 'suite="live"', by: [subject, language], over: 10m, when: pass_rate < 0.7, streak: 2, min_samples: 3}
  - {alert: WindowPrevious, project: default, match: 'suite="live"', over: 10m, every: 5m, when: score < previous - 0.5, min_samples: 3}
  - {alert: Slow, project: default, match: 'suite="daily"', over: 2d, when: [latency_p95 > 2s, spend > 100]}
  - {alert: Disagreement, project: default, match: 'suite="reviewed"', over: 1h, when: disagreement > 0.4, min_samples: 3}
  - {alert: Drift, project: default, match: 'suite="daily"', drift: {}}
  - {alert: Regressed, project: default, match: 'suite="daily"', regression: {}}
  - {alert: RegressedLatency, project: default, match: 'suite="daily"', regression: {measure: latency}}
  - {alert: RegressedFromPin, project: default, match: 'suite="release"', regression: {measure: score, baseline: pinned}}
  - {alert: RegressedCases, project: default, match: 'suite="release"', regression: {}}
  - {alert: Silent, project: default, match: 'suite="job"', absent: 30m, expect: [{subject: never, suite: job}]}
  - {alert: SilentAuto, project: default, match: 'suite="daily"', absent: auto}
  - {alert: Timeout, project: default, match: 'tool="bash"', event: {contains: timed out, quiet: 15m}}
  - {alert: QueueDeep, project: default, query: {datasource: prom, promql: queue_depth, when: value > 100, every: 30d}, streak: 2}
  - {alert: SwitchedOff, project: default, match: 'suite="live"', when: count > 0}
  - {alert: SwitchedOn, project: default, match: 'suite="job"', when: errors > 0, enabled: false}
