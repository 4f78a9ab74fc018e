rule_files: [../rendered/alerts.yml]
tests:
  - name: down, one replica and then both
    interval: 1m
    input_series:
      - {series: 'up{job="qualm", instance="a"}', values: 1x10 0x60}
      - {series: 'up{job="qualm", instance="b"}', values: 1x40 0x30}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="QualmReplicaDown", alertstate="firing"}', eval_time: 20m}
      - expr: count by (instance) (ALERTS{alertname="QualmReplicaDown", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="a"}', value: 1}]
      - {expr: 'ALERTS{alertname="QualmDown", alertstate="firing"}', eval_time: 44m}
      - {expr: 'ALERTS{alertname="QualmReplicaDown"}', eval_time: 60m}
      - expr: count by (severity) (ALERTS{alertname="QualmDown", alertstate="firing"})
        eval_time: 50m
        exp_samples: [{labels: '{severity="critical"}', value: 1}]

  - name: no target at all
    interval: 1m
    input_series:
      - {series: 'up{job="node", instance="a"}', values: 1x10}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="QualmDown", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{job="qualm"}', value: 1}]

  - name: a handover, and then Redis is lost
    interval: 1m
    input_series:
      - {series: 'qualm_replica_lease_held{job="qualm", instance="a", project="p"}', values: 1x10 0x40}
      - {series: 'qualm_replica_lease_held{job="qualm", instance="b", project="p"}', values: 0x11 1x18 0x20}
      - {series: 'qualm_replica_lag_seconds{job="qualm", instance="b", project="p"}', values: 0.1x10 20 0.1x18 30+60x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname="QualmNoLeaseHolder", alertstate="firing"}[1h])', eval_time: 30m}
      - {expr: 'count_over_time(ALERTS{alertname="QualmReplicaLagging", alertstate="firing"}[1h])', eval_time: 30m}
      - expr: count by (project) (ALERTS{alertname="QualmNoLeaseHolder", alertstate="firing"})
        eval_time: 34m
        exp_samples: [{labels: '{project="p"}', value: 1}]
      - expr: count by (instance) (ALERTS{alertname="QualmReplicaLagging", alertstate="firing"})
        eval_time: 37m
        exp_samples: [{labels: '{instance="b"}', value: 1}]

  - name: a rolling restart, and then a lease that flaps and a replica that disagrees
    interval: 1m
    input_series:
      - {series: 'qualm_replica_lease_acquisitions_total{job="qualm", instance="a", project="p"}', values: 1x5 2x34 3+1x20}
      - {series: 'qualm_replica_lease_acquisitions_total{job="qualm", instance="b", project="p"}', values: 0x3 1x36 2+1x20}
      - {series: 'qualm_replica_digest_mismatches_total{job="qualm", instance="b", project="p"}', values: 0x40 1x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname="QualmLeaseFlapping"}[1h])', eval_time: 40m}
      - {expr: 'ALERTS{alertname="QualmReplicaDiverged"}', eval_time: 40m}
      - expr: count by (project) (ALERTS{alertname="QualmLeaseFlapping", alertstate="firing"})
        eval_time: 50m
        exp_samples: [{labels: '{project="p"}', value: 1}]
      - expr: count by (instance) (ALERTS{alertname="QualmReplicaDiverged", alertstate="firing"})
        eval_time: 42m
        exp_samples: [{labels: '{instance="b"}', value: 1}]

  - name: ticks that end, and a project that stops
    interval: 1m
    input_series:
      - {series: 'qualm_last_tick_timestamp_seconds{job="qualm", instance="a", project="p"}', values: 0+60x20 1200x20}
      - {series: 'qualm_project_stopped{job="qualm", instance="a", project="p"}', values: 0x20 1x20}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="QualmStalled"}', eval_time: 22m}
      - {expr: 'ALERTS{alertname="QualmProjectStopped"}', eval_time: 20m}
      - expr: count by (project) (ALERTS{alertname="QualmProjectStopped", alertstate="firing"})
        eval_time: 21m
        exp_samples: [{labels: '{project="p"}', value: 1}]
      - expr: count by (project) (ALERTS{alertname="QualmStalled", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{project="p"}', value: 1}]

  - name: one failed write, and then many
    interval: 1m
    input_series:
      - {series: 'qualm_journal_commit_failures_total{job="qualm", instance="a", project="p"}', values: 0x5 1x20 1+60x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname="QualmStoreFailing", alertstate="firing"}[1h])', eval_time: 25m}
      - expr: count by (instance) (ALERTS{alertname="QualmStoreFailing", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{instance="a"}', value: 1}]

  - name: snapshots that fail once, and for good
    interval: 5m
    input_series:
      - {series: 'qualm_snapshot_failures_total{job="qualm", instance="a", project="p"}', values: 0 1x11 2x11 3x11 4x11}
      - {series: 'qualm_snapshots_total{job="qualm", instance="a", project="p"}', values: 0 0 1x46}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="QualmSnapshotsFailing", alertstate="firing"}', eval_time: 1h}
      - expr: count by (project) (ALERTS{alertname="QualmSnapshotsFailing", alertstate="firing"})
        eval_time: 3h
        exp_samples: [{labels: '{project="p"}', value: 1}]

  - name: a delivery that a retry mends, and one that none does
    interval: 1m
    input_series:
      - {series: 'qualm_notifications_total{job="qualm", instance="a", channel="email", status="failed"}', values: 0x5 3x35}
      - {series: 'qualm_notifications_total{job="qualm", instance="a", channel="email", status="sent"}', values: 0+1x40}
      - {series: 'qualm_notifications_total{job="qualm", instance="a", channel="slack", status="failed"}', values: 0x4 1x4 2x4 3x4 4x4 5x4 6x4}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname="QualmDeliveryFailing", alertstate="firing", channel="email"}[1h])', eval_time: 40m}
      - expr: count by (channel) (ALERTS{alertname="QualmDeliveryFailing", alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{channel="slack"}', value: 1}]

  - name: one refused upload
    interval: 1m
    input_series:
      - {series: 'qualm_refused_requests_total{job="qualm", instance="a", reason="invalid"}', values: 0x10 1x60}
      - {series: 'qualm_refused_requests_total{job="qualm", instance="a", reason="unavailable"}', values: 0x5 9x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="QualmResultsRefused"}', eval_time: 10m}
      - expr: count by (reason) (ALERTS{alertname="QualmResultsRefused", alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{reason="invalid"}', value: 1}]

  - name: limits, seen by two replicas
    interval: 1m
    input_series:
      - {series: 'qualm_series{job="qualm", instance="a", project="p"}', values: 50000x20 90000x20}
      - {series: 'qualm_series{job="qualm", instance="b", project="p"}', values: 50000x20 90000x20}
      - {series: 'qualm_series_limit{job="qualm", instance="a", project="p"}', values: 100000x41}
      - {series: 'qualm_series_limit{job="qualm", instance="b", project="p"}', values: 100000x41}
      - {series: 'qualm_write_queue_usage_ratio{job="qualm", instance="a", project="p"}', values: 0x5 1 1 0x15 0.9x20}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="QualmSeriesNearLimit"}', eval_time: 20m}
      - {expr: 'count_over_time(ALERTS{alertname="QualmWriteQueueNearLimit", alertstate="firing"}[1h])', eval_time: 20m}
      - expr: count by (project) (ALERTS{alertname="QualmSeriesNearLimit", alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{project="p"}', value: 1}]
      - expr: count by (instance) (ALERTS{alertname="QualmWriteQueueNearLimit", alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{instance="a"}', value: 1}]

  - name: a bad reload, a blocked query and a lagging source
    interval: 1m
    input_series:
      - {series: 'qualm_config_last_reload_successful{job="qualm", instance="a"}', values: 1x20 0x60}
      - {series: 'qualm_rule_query_blocked{job="qualm", instance="a", project="p", rule="Queue"}', values: 0x20 1x60}
      - {series: 'qualm_source_lag_seconds{job="qualm", instance="a", project="p", source="langfuse"}', values: 60x20 60+60x60}
      - {series: 'qualm_source_lag_seconds{job="qualm", instance="a", project="q", source="langfuse"}', values: 60x81}
      - {series: 'qualm_source_failures_total{job="qualm", instance="a", project="p", source="langfuse"}', values: 0x20 1+1x60}
      - {series: 'qualm_source_failures_total{job="qualm", instance="a", project="q", source="langfuse"}', values: 0x5 2x75}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname="QualmSourceFailing", alertstate="firing"}[1h])', eval_time: 60m}
      - expr: count by (project) (ALERTS{alertname="QualmSourceFailing", alertstate="firing"})
        eval_time: 70m
        exp_samples: [{labels: '{project="p"}', value: 1}]
      - {expr: 'ALERTS{alertname="QualmReloadFailed"}', eval_time: 20m}
      - {expr: 'ALERTS{alertname="QualmQueryBlocked"}', eval_time: 20m}
      - {expr: 'ALERTS{alertname="QualmSourceLagging"}', eval_time: 45m}
      - expr: count by (instance) (ALERTS{alertname="QualmReloadFailed", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{instance="a"}', value: 1}]
      - expr: count by (rule) (ALERTS{alertname="QualmQueryBlocked", alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{rule="Queue"}', value: 1}]
      - expr: count by (source) (ALERTS{alertname="QualmSourceLagging", alertstate="firing"})
        eval_time: 70m
        exp_samples: [{labels: '{source="langfuse"}', value: 1}]

  - name: scraped twice, the series fail, then one replica, then both
    interval: 1m
    input_series:
      - {series: 'up{job="qualm", instance="a"}', values: 1x10 0x90}
      - {series: 'up{job="qualm", instance="a", scrape="health"}', values: 1x40 0x60}
      - {series: 'up{job="qualm", instance="b"}', values: 1x70 0x30}
      - {series: 'up{job="qualm", instance="b", scrape="health"}', values: 1x70 0x30}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="QualmScrapeFailing", alertstate="firing"}', eval_time: 10m}
      - expr: count by (instance, scrape) (ALERTS{alertname="QualmScrapeFailing", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="a"}', value: 1}]
      - {expr: 'ALERTS{alertname="QualmReplicaDown", alertstate="firing"}', eval_time: 40m}
      - {expr: 'ALERTS{alertname="QualmDown", alertstate="firing"}', eval_time: 40m}
      - expr: count by (instance) (ALERTS{alertname="QualmReplicaDown", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{instance="a"}', value: 1}]
      - {expr: 'ALERTS{alertname="QualmScrapeFailing", alertstate="firing"}', eval_time: 60m}
      - expr: count by (job) (ALERTS{alertname="QualmDown", alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{job="qualm"}', value: 1}]
      - {expr: 'ALERTS{alertname="QualmLabelsCollide", alertstate="firing"}', eval_time: 80m}

  - name: a target label hides no project behind another
    interval: 1m
    input_series:
      - {series: 'up{job="qualm", instance="a", project="cloud"}', values: 1x20}
      - {series: 'qualm_replica_lease_held{job="qualm", instance="a", project="cloud", exported_project="p"}', values: 1x20}
      - {series: 'qualm_replica_lease_held{job="qualm", instance="a", project="cloud", exported_project="q"}', values: 0x20}
    promql_expr_test:
      - expr: count by (project) (ALERTS{alertname="QualmNoLeaseHolder", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{project="q"}', value: 1}]
      - expr: count by (job) (ALERTS{alertname="QualmLabelsCollide", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{job="qualm"}', value: 1}]

  - name: results left out, seen by two replicas, and then a restore
    interval: 1m
    input_series:
      - {series: 'qualm_results_left_out_total{job="qualm", instance="a", project="p"}', values: 0x10 7x50 0x20}
      - {series: 'qualm_results_left_out_total{job="qualm", instance="b", project="p"}', values: 0x10 7x50 0x20}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="QualmResultsLeftOut", alertstate="firing"}', eval_time: 10m}
      - expr: count by (project) (ALERTS{alertname="QualmResultsLeftOut", alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{project="p"}', value: 1}]
      - {expr: 'ALERTS{alertname="QualmResultsLeftOut", alertstate="firing"}', eval_time: 65m}

  - name: a full disk pages once for two projects and their failed writes
    interval: 1m
    input_series:
      - {series: 'qualm_storage_full{job="qualm", instance="a", project="p"}', values: 0x10 1x20 0x10}
      - {series: 'qualm_storage_full{job="qualm", instance="a", project="q"}', values: 0x10 1x20 0x10}
      - {series: 'qualm_journal_commit_failures_total{job="qualm", instance="a", project="p"}', values: 0x10 1+60x20 1201x10}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="QualmStorageFull", alertstate="firing"}', eval_time: 10m}
      - expr: count by (instance) (ALERTS{alertname="QualmStorageFull", alertstate="firing"})
        eval_time: 13m
        exp_samples: [{labels: '{instance="a"}', value: 1}]
      - {expr: 'count_over_time(ALERTS{alertname="QualmStoreFailing", alertstate="firing"}[1h])', eval_time: 40m}
      - {expr: 'ALERTS{alertname="QualmStorageFull", alertstate="firing"}', eval_time: 33m}

  - name: damage on one replica
    interval: 1m
    input_series:
      - {series: 'qualm_storage_damaged{job="qualm", instance="a", project="p"}', values: 0x10 1x10}
      - {series: 'qualm_storage_damaged{job="qualm", instance="b", project="p"}', values: 0x21}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="QualmStorageDamaged", alertstate="firing"}', eval_time: 10m}
      - expr: count by (instance) (ALERTS{alertname="QualmStorageDamaged", alertstate="firing"})
        eval_time: 11m
        exp_samples: [{labels: '{instance="a"}', value: 1}]
