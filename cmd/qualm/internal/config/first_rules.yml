# The rules that the first release's `qualm init` wrote. They are recognised in users' files,
# and the gate judges by those over runs.
rules:
  - alert: CasesBroke
    match: 'check="overall", env!="pr"'
    runs_only: true
    when: [p_worse < 0.005, pass_rate < previous - 0.5]
  - alert: BelowKnownGood
    match: 'env!="pr"'
    by: [subject, suite, env]
    runs_only: true
    when: pass_rate < pinned - 0.05
  - alert: RunErrored
    match: 'env!="pr"'
    runs_only: true
    when: error_rate > 25%
    min_samples: 3
  - alert: LiveErrors
    match: 'suite="", env!="pr"'
    by: [subject, env]
    over: 10m
    when: error_rate > 25%
    recover_after: 10
  - alert: NoResults
    match: 'env!="pr"'
    by: [subject, suite, env]
    absent: auto
  - alert: PassRateFell
    match: 'env!="pr"'
    regression: {measure: pass_rate}
  - alert: ScoreMoved
    match: 'env!="pr"'
    regression: {measure: score}
