// Alerts on qualm itself, which cannot be relied on to page about its own failure.
function(config)
  local q = (import 'promql.libsonnet')(config);
  local anyUp = 'max %s (%s)' % [q.by(), q.select('up')];
  // A replica may be scraped twice: for its health, with the label `scrape`, and for the rest.
  local replicaUp = 'max without (scrape) (%s)' % q.select('up');
  local highest(labels, metric) = q.reduce('max', labels, q.select(metric));
  local ofProject(metric) = q.restore(['project'], q.select(metric));
  local increase(metric, matchers, window) = 'increase(%s[%s])' % [q.select(metric, matchers), window];
  local happened(labels, metric, matchers, window) = '%s > 0' % q.reduce('sum', labels, increase(metric, matchers, window));
  local diskFull = '%s == 1' % highest(['instance'], 'qualm_storage_full');

  [{
    name: 'qualm.health',
    rules: [
      q.alert(
        'QualmDown', 'critical', '5m', '%s == 0 or absent(%s)' % [anyUp, q.select('up')],
        'No qualm can be scraped.',
        'Prometheus reaches no qualm. If it is down, it takes no results and judges no rules.',
      ),
      q.alert(
        'QualmReplicaDown', 'warning', '15m', '%s == 0 and %s %s == 1' % [replicaUp, q.on(), anyUp],
        'One of several qualm replicas cannot be scraped.',
        'Prometheus does not reach {{ $labels.instance }}. Other replicas are up.',
      ),
      q.alert(
        'QualmScrapeFailing', 'warning', '15m', '%s == 0 and ignoring (scrape) %s == 1' % [q.select('up'), replicaUp],
        'qualm is up, but one of its scrapes fails.',
        'Prometheus reaches {{ $labels.instance }}, but cannot scrape its {{ or $labels.scrape "series and rules" }}. Alerts on those metrics cannot fire.',
      ),
      q.alert(
        'QualmLabelsCollide', 'warning', '15m',
        'group %s (%s)' % [q.by(), std.join(' or ', [q.select('up', label + '!=""') for label in q.ownLabels])],
        'A target has a label that qualm exports too.',
        'A target label, such as env or project, hides that of qualm, so queries and dashboards may mix results that belong apart.',
      ),
      q.alert(
        'QualmReplicaLagging', 'warning', '5m', '%s > 10' % ofProject('qualm_replica_lag_seconds'),
        'A replica does not keep up with the journal.',
        '{{ $labels.instance }} is {{ $value | humanizeDuration }} behind in the project {{ $labels.project }}, so its answers are stale.',
      ),
      q.alert(
        'QualmNoLeaseHolder', 'critical', '2m', '%s == 0' % highest(['project'], 'qualm_replica_lease_held'),
        'No replica acts for a project.',
        'No replica holds the lease of the project {{ $labels.project }}, so nothing is judged on schedule and nobody is paged.',
      ),
      q.alert(
        'QualmLeaseFlapping', 'warning', null,
        '%s > 10' % q.reduce('sum', ['project'], increase('qualm_replica_lease_acquisitions_total', '', '30m')),
        'A lease keeps changing hands.',
        'The lease of the project {{ $labels.project }} was taken about {{ $value | printf "%.0f" }} times in 30 minutes. Each time ends the monitor runs under way.',
      ),
      q.alert(
        'QualmReplicaDiverged', 'warning', null, happened(['instance', 'project'], 'qualm_replica_digest_mismatches_total', '', '30m'),
        'A replica reached another state than the lease holder.',
        '{{ $labels.instance }} disagreed on the project {{ $labels.project }}, and has loaded the shared snapshot.',
      ),
      q.alert(
        'QualmStalled', 'critical', '5m', 'time() - %s > 180' % highest(['project'], 'qualm_last_tick_timestamp_seconds'),
        'qualm has stopped judging scheduled rules.',
        'The project {{ $labels.project }} last took its scheduled steps {{ $value | humanizeDuration }} ago.',
      ),
      q.alert(
        'QualmProjectStopped', 'critical', null, '%s == 1' % highest(['project'], 'qualm_project_stopped'),
        'A project has stopped at an entry that qualm cannot apply, or that Redis has lost.',
        'The project {{ $labels.project }} takes no results and judges no rules. Its journal is intact.',
      ),
      q.alert(
        'QualmStorageFull', 'critical', '1m', diskFull,
        "qualm's disk is full.",
        '{{ $labels.instance }} refuses results and judges no rules until its disk has room.',
      ),
      q.alert(
        'QualmStorageDamaged', 'critical', null, '%s == 1' % highest(['instance'], 'qualm_storage_damaged'),
        "A file of qualm's store is damaged.",
        '{{ $labels.instance }} cannot read a part of its store. Backups may fail, and stored results may be lost.',
      ),
      q.alert(
        'QualmStoreFailing', 'critical', '5m',
        '%s unless %s' % [happened(['instance'], 'qualm_journal_commit_failures_total', '', '4m'), diskFull],
        'qualm cannot write to its store.',
        'Writes keep failing on {{ $labels.instance }}, so results are refused with 503.',
      ),
      q.alert(
        'QualmSnapshotsFailing', 'warning', '15m',
        '%s unless %s' % [happened(['project'], metric, '', '2h') for metric in ['qualm_snapshot_failures_total', 'qualm_snapshots_total']],
        'qualm cannot save snapshots.',
        'No snapshot of the project {{ $labels.project }} has been saved for two hours. Starts grow slower and retention frees nothing.',
      ),
      q.alert(
        'QualmDeliveryFailing', 'critical', '15m', happened(['channel'], 'qualm_notifications_total', 'status=~"failed|outcome_unknown"', '10m'),
        'qualm cannot deliver notifications.',
        'Deliveries by {{ $labels.channel }} keep failing, so somebody may not have been paged.',
      ),
      // Senders retry `unavailable`, and its lasting causes have alerts of their own.
      q.alert(
        'QualmResultsRefused', 'warning', null, happened(['reason'], 'qualm_refused_requests_total', 'reason!="unavailable"', '30m'),
        'qualm has refused results.',
        'About {{ $value | printf "%.0f" }} requests with results were refused as {{ $labels.reason }} in the last 30 minutes.',
      ),
      q.alert(
        'QualmSeriesNearLimit', 'warning', '15m',
        '%s / %s > %g' % [highest(['project'], 'qualm_series'), highest(['project'], 'qualm_series_limit'), config.nearLimit],
        'A project is near its limit of series.',
        'The project {{ $labels.project }} has {{ $value | humanizePercentage }} of the series that it may have. At the limit, new ones are not judged.',
      ),
      // Replicas count the same results.
      q.alert(
        'QualmResultsLeftOut', 'warning', null,
        '%s > 0' % q.reduce('max', ['project'], increase('qualm_results_left_out_total', '', '30m')),
        'Results are stored but not judged.',
        'The project {{ $labels.project }} is at its limit of series. No rule or metric saw about {{ $value | printf "%.0f" }} results in the last 30 minutes.',
      ),
      q.alert(
        'QualmWriteQueueNearLimit', 'warning', '5m', '%s > %g' % [ofProject('qualm_write_queue_usage_ratio'), config.nearLimit],
        'Results arrive faster than qualm stores them.',
        'The write queue of the project {{ $labels.project }} on {{ $labels.instance }} is {{ $value | humanizePercentage }} full.',
      ),
      q.alert(
        'QualmReloadFailed', 'warning', '10m', '%s == 0' % q.select('qualm_config_last_reload_successful'),
        'qualm could not reload its configuration.',
        '{{ $labels.instance }} still runs its old configuration, and would not start with the new one.',
      ),
      q.alert(
        'QualmQueryBlocked', 'warning', '15m', '%s == 1' % highest(['project', 'rule'], 'qualm_rule_query_blocked'),
        'A query rule gets no answer.',
        'The rule {{ $labels.rule }} of the project {{ $labels.project }} can neither fire nor recover while its query fails.',
      ),
      q.alert(
        'QualmSourceLagging', 'warning', '15m',
        '%s > %d' % [q.reduce('min', ['project', 'source'], q.select('qualm_source_lag_seconds')), config.sourceLagSeconds],
        'A source of scores has fallen behind.',
        'The source {{ $labels.source }} in the project {{ $labels.project }} is {{ $value | humanizeDuration }} behind, so rules do not see its newest scores.',
      ),
      // A source that has never been read has no lag.
      q.alert(
        'QualmSourceFailing', 'warning', '45m', happened(['project', 'source'], 'qualm_source_failures_total', '', '30m'),
        'A source of scores keeps failing.',
        'Polls of the source {{ $labels.source }} in the project {{ $labels.project }} keep failing or leaving scores out.',
      ),
    ],
  }]
