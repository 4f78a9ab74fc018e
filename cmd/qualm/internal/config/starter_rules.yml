# The starter rules, which are built in. They leave pull requests (env "pr") to `qualm gate`.
rules:
  # Results have stopped for far longer than they usually do.
  - alert: NoResults
    match: 'env!="pr"'
    by: [subject, suite, env]
    absent: auto

  # One check has stopped, while the rest of its subject goes on.
  - alert: CheckStopped
    match: 'env!="pr"'
    by: [subject, suite, env, check]
    absent: alone

  # The pass rate or the score has left its usual level: as a whole, for one value
  # of a label, for a new version, or in the cases of a suite.
  - alert: PassRateFell
    match: 'env!="pr"'
    regression: {measure: pass_rate, false_alarms_per_year: 0.4, baseline: auto, collapse: critical, notes: true}

  - alert: ScoreMoved
    match: 'env!="pr"'
    regression: {measure: score, false_alarms_per_year: 0.35, baseline: auto, extremes: true, collapse: critical, notes: true}

  # A grade that is no known verdict, such as "partial", has grown.
  - alert: GradesShifted
    match: 'env!="pr"'
    regression: {measure: grades, false_alarms_per_year: 0.1}

  # The subject or a judge is broken.
  - alert: ErrorsRose
    match: 'env!="pr"'
    regression: {measure: error_rate, false_alarms_per_year: 0.1, collapse: critical}

  - alert: SkipsRose
    match: 'env!="pr"'
    regression: {measure: skip_rate, false_alarms_per_year: 0.05, collapse: critical}

  # Cost or latency has risen by about half or more.
  - alert: CostRose
    match: 'env!="pr"'
    by: [subject, suite, env]
    regression: {measure: cost, false_alarms_per_year: 0.05, min_change: 0.2}

  - alert: LatencyRose
    match: 'env!="pr"'
    by: [subject, suite, env]
    regression: {measure: latency, false_alarms_per_year: 0.05, min_change: 0.2}
