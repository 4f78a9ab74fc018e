{
  _config+:: {
    // Selects qualm's targets in Prometheus.
    qualmSelector: 'job="qualm"',
    // Target labels that tell one installation from another. Add 'cluster',
    // 'namespace' or 'target_env' if one Prometheus sees several under the same job.
    installationLabels: ['job'],
    // Target labels that differ between the replicas of one installation.
    replicaLabels: ['instance', 'pod'],

    // The ranges of the recorded ratios and means. Add longer ones for thin traffic.
    recordWindows: ['5m', '1h'],

    // Each project, subject and env that a selector matches gets an error budget
    // and burn-rate alerts. The default covers live traffic, which has no suite:
    // a suite's results come in bursts, which qualm's own rules judge better.
    objectives: [
      { name: 'live', selector: 'check="overall", suite="", env!="pr", exported_env!="pr"', target: 0.9 },
    ],
    // Prometheus must keep its data at least this long.
    budgetPeriod: '30d',
    // With fewer verdicts than this in its long window, no burn rate alerts.
    minVerdicts: 30,

    // The share of a limit at which to warn.
    nearLimit: 0.8,
    // Raise it if a source is polled less often than every few minutes.
    sourceLagSeconds: 1800,

    // Raises each of qualm's open incidents as an alert of Prometheus's. Set it
    // only if qualm has no `alerting` of its own, or everything pages twice.
    raiseFiringRules: false,

    // %s stands for the alert's name in lower case.
    runbookURL: 'https://github.com/qualm/qualm/blob/main/docs/runbooks.md#%s',
    // The dashboards link to all that have these tags.
    dashboardTags: ['qualm'],
  },
}
