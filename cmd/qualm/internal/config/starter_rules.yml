# The starter rules, which are built in. They leave pull requests (env "pr") to `qualm gate`.
rules:
  # More cases broke than chance explains, or the suite collapsed.
  - alert: CasesBroke
    match: 'check="overall", env!="pr"'
    runs_only: true
    when: [p_worse < 0.005, pass_rate < previous - 0.5]

  # A run is worse than the one pinned with `qualm baseline set`.
  - alert: BelowKnownGood
    match: 'env!="pr"'
    by: [subject, suite, env]
    runs_only: true
    when: pass_rate < pinned - 0.05

  # The subject or a judge is broken, so the run says little.
  - alert: RunErrored
    match: 'env!="pr"'
    runs_only: true
    when: error_rate > 25%
    min_samples: 3

  # The same for live traffic.
  - alert: LiveErrors
    match: 'suite="", env!="pr"'
    by: [subject, env]
    over: 10m
    when: error_rate > 25%
    recover_after: 10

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

  # Quality has left its usual level, as a whole or in a slice, or steady cases
  # have broken. Each of these two aims at one false alarm a year at most.
  - alert: PassRateFell
    match: 'env!="pr"'
    regression: {measure: pass_rate}

  - alert: ScoreMoved
    match: 'env!="pr"'
    regression: {measure: score}
