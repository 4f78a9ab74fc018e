# Generated from the mixin. Change its _config rather than this file.
groups:
- name: "qualm.health"
  rules:
  - alert: "QualmDown"
    annotations:
      description: "Prometheus reaches no qualm. If it is down, it takes no results and judges no rules."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmdown"
      summary: "No qualm can be scraped."
    expr: "max by (job) (up{job=\"qualm\"}) == 0 or absent(up{job=\"qualm\"})"
    for: "5m"
    labels:
      severity: "critical"
  - alert: "QualmReplicaDown"
    annotations:
      description: "Prometheus does not reach {{ $labels.instance }}. Other replicas are up."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmreplicadown"
      summary: "One of several qualm replicas cannot be scraped."
    expr: "max without (scrape) (up{job=\"qualm\"}) == 0 and on (job) max by (job) (up{job=\"qualm\"}) == 1"
    for: "15m"
    labels:
      severity: "warning"
  - alert: "QualmScrapeFailing"
    annotations:
      description: "Prometheus reaches {{ $labels.instance }}, but cannot scrape its {{ or $labels.scrape \"series and rules\" }}. Alerts on those metrics cannot fire."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmscrapefailing"
      summary: "qualm is up, but one of its scrapes fails."
    expr: "up{job=\"qualm\"} == 0 and ignoring (scrape) max without (scrape) (up{job=\"qualm\"}) == 1"
    for: "15m"
    labels:
      severity: "warning"
  - alert: "QualmLabelsCollide"
    annotations:
      description: "A target label, such as env or project, hides that of qualm, so queries and dashboards may mix results that belong apart."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmlabelscollide"
      summary: "A target has a label that qualm exports too."
    expr: "group by (job) (up{job=\"qualm\", project!=\"\"} or up{job=\"qualm\", subject!=\"\"} or up{job=\"qualm\", suite!=\"\"} or up{job=\"qualm\", check!=\"\"} or up{job=\"qualm\", env!=\"\"} or up{job=\"qualm\", outcome!=\"\"} or up{job=\"qualm\", measure!=\"\"} or up{job=\"qualm\", status!=\"\"} or up{job=\"qualm\", version!=\"\"} or up{job=\"qualm\", rule!=\"\"} or up{job=\"qualm\", kind!=\"\"} or up{job=\"qualm\", state!=\"\"} or up{job=\"qualm\", severity!=\"\"} or up{job=\"qualm\", owner!=\"\"} or up{job=\"qualm\", monitor!=\"\"} or up{job=\"qualm\", source!=\"\"} or up{job=\"qualm\", channel!=\"\"} or up{job=\"qualm\", reason!=\"\"})"
    for: "15m"
    labels:
      severity: "warning"
  - alert: "QualmReplicaLagging"
    annotations:
      description: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind in the project {{ $labels.project }}, so its answers are stale."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmreplicalagging"
      summary: "A replica does not keep up with the journal."
    expr: "label_replace(qualm_replica_lag_seconds{job=\"qualm\"}, \"project\", \"$1\", \"exported_project\", \"(.+)\") > 10"
    for: "5m"
    labels:
      severity: "warning"
  - alert: "QualmNoLeaseHolder"
    annotations:
      description: "No replica holds the lease of the project {{ $labels.project }}, so nothing is judged on schedule and nobody is paged."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmnoleaseholder"
      summary: "No replica acts for a project."
    expr: "max by (job, project) (label_replace(qualm_replica_lease_held{job=\"qualm\"}, \"project\", \"$1\", \"exported_project\", \"(.+)\")) == 0"
    for: "2m"
    labels:
      severity: "critical"
  - alert: "QualmLeaseFlapping"
    annotations:
      description: "The lease of the project {{ $labels.project }} was taken about {{ $value | printf \"%.0f\" }} times in 30 minutes. Each time ends the monitor runs under way."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmleaseflapping"
      summary: "A lease keeps changing hands."
    expr: "sum by (job, project) (label_replace(increase(qualm_replica_lease_acquisitions_total{job=\"qualm\"}[30m]), \"project\", \"$1\", \"exported_project\", \"(.+)\")) > 10"
    labels:
      severity: "warning"
  - alert: "QualmReplicaDiverged"
    annotations:
      description: "{{ $labels.instance }} disagreed on the project {{ $labels.project }}, and has loaded the shared snapshot."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmreplicadiverged"
      summary: "A replica reached another state than the lease holder."
    expr: "sum by (job, instance, project) (label_replace(increase(qualm_replica_digest_mismatches_total{job=\"qualm\"}[30m]), \"project\", \"$1\", \"exported_project\", \"(.+)\")) > 0"
    labels:
      severity: "warning"
  - alert: "QualmStalled"
    annotations:
      description: "The project {{ $labels.project }} last took its scheduled steps {{ $value | humanizeDuration }} ago."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmstalled"
      summary: "qualm has stopped judging scheduled rules."
    expr: "time() - max by (job, project) (label_replace(qualm_last_tick_timestamp_seconds{job=\"qualm\"}, \"project\", \"$1\", \"exported_project\", \"(.+)\")) > 180"
    for: "5m"
    labels:
      severity: "critical"
  - alert: "QualmProjectStopped"
    annotations:
      description: "The project {{ $labels.project }} takes no results and judges no rules. Its journal is intact."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmprojectstopped"
      summary: "A project has stopped at an entry that qualm cannot apply, or that Redis has lost."
    expr: "max by (job, project) (label_replace(qualm_project_stopped{job=\"qualm\"}, \"project\", \"$1\", \"exported_project\", \"(.+)\")) == 1"
    labels:
      severity: "critical"
  - alert: "QualmStorageFull"
    annotations:
      description: "{{ $labels.instance }} refuses results and judges no rules until its disk has room."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmstoragefull"
      summary: "qualm's disk is full."
    expr: "max by (job, instance) (qualm_storage_full{job=\"qualm\"}) == 1"
    for: "1m"
    labels:
      severity: "critical"
  - alert: "QualmStorageDamaged"
    annotations:
      description: "{{ $labels.instance }} cannot read a part of its store. Backups may fail, and stored results may be lost."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmstoragedamaged"
      summary: "A file of qualm's store is damaged."
    expr: "max by (job, instance) (qualm_storage_damaged{job=\"qualm\"}) == 1"
    labels:
      severity: "critical"
  - alert: "QualmStoreFailing"
    annotations:
      description: "Writes keep failing on {{ $labels.instance }}, so results are refused with 503."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmstorefailing"
      summary: "qualm cannot write to its store."
    expr: "sum by (job, instance) (increase(qualm_journal_commit_failures_total{job=\"qualm\"}[4m])) > 0 unless max by (job, instance) (qualm_storage_full{job=\"qualm\"}) == 1"
    for: "5m"
    labels:
      severity: "critical"
  - alert: "QualmSnapshotsFailing"
    annotations:
      description: "No snapshot of the project {{ $labels.project }} has been saved for two hours. Starts grow slower and retention frees nothing."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmsnapshotsfailing"
      summary: "qualm cannot save snapshots."
    expr: "sum by (job, project) (label_replace(increase(qualm_snapshot_failures_total{job=\"qualm\"}[2h]), \"project\", \"$1\", \"exported_project\", \"(.+)\")) > 0 unless sum by (job, project) (label_replace(increase(qualm_snapshots_total{job=\"qualm\"}[2h]), \"project\", \"$1\", \"exported_project\", \"(.+)\")) > 0"
    for: "15m"
    labels:
      severity: "warning"
  - alert: "QualmDeliveryFailing"
    annotations:
      description: "Deliveries by {{ $labels.channel }} keep failing, so somebody may not have been paged."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmdeliveryfailing"
      summary: "qualm cannot deliver notifications."
    expr: "sum by (job, channel) (label_replace(increase(qualm_notifications_total{job=\"qualm\", status=~\"failed|outcome_unknown\"}[10m]), \"channel\", \"$1\", \"exported_channel\", \"(.+)\")) > 0"
    for: "15m"
    labels:
      severity: "critical"
  - alert: "QualmResultsRefused"
    annotations:
      description: "About {{ $value | printf \"%.0f\" }} requests with results were refused as {{ $labels.reason }} in the last 30 minutes."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmresultsrefused"
      summary: "qualm has refused results."
    expr: "sum by (job, reason) (label_replace(increase(qualm_refused_requests_total{job=\"qualm\", reason!=\"unavailable\"}[30m]), \"reason\", \"$1\", \"exported_reason\", \"(.+)\")) > 0"
    labels:
      severity: "warning"
  - alert: "QualmSeriesNearLimit"
    annotations:
      description: "The project {{ $labels.project }} has {{ $value | humanizePercentage }} of the series that it may have. At the limit, new ones are not judged."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmseriesnearlimit"
      summary: "A project is near its limit of series."
    expr: "max by (job, project) (label_replace(qualm_series{job=\"qualm\"}, \"project\", \"$1\", \"exported_project\", \"(.+)\")) / max by (job, project) (label_replace(qualm_series_limit{job=\"qualm\"}, \"project\", \"$1\", \"exported_project\", \"(.+)\")) > 0.8"
    for: "15m"
    labels:
      severity: "warning"
  - alert: "QualmResultsLeftOut"
    annotations:
      description: "The project {{ $labels.project }} is at its limit of series. No rule or metric saw about {{ $value | printf \"%.0f\" }} results in the last 30 minutes."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmresultsleftout"
      summary: "Results are stored but not judged."
    expr: "max by (job, project) (label_replace(increase(qualm_results_left_out_total{job=\"qualm\"}[30m]), \"project\", \"$1\", \"exported_project\", \"(.+)\")) > 0"
    labels:
      severity: "warning"
  - alert: "QualmWriteQueueNearLimit"
    annotations:
      description: "The write queue of the project {{ $labels.project }} on {{ $labels.instance }} is {{ $value | humanizePercentage }} full."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmwritequeuenearlimit"
      summary: "Results arrive faster than qualm stores them."
    expr: "label_replace(qualm_write_queue_usage_ratio{job=\"qualm\"}, \"project\", \"$1\", \"exported_project\", \"(.+)\") > 0.8"
    for: "5m"
    labels:
      severity: "warning"
  - alert: "QualmReloadFailed"
    annotations:
      description: "{{ $labels.instance }} still runs its old configuration, and would not start with the new one."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmreloadfailed"
      summary: "qualm could not reload its configuration."
    expr: "qualm_config_last_reload_successful{job=\"qualm\"} == 0"
    for: "10m"
    labels:
      severity: "warning"
  - alert: "QualmQueryBlocked"
    annotations:
      description: "The rule {{ $labels.rule }} of the project {{ $labels.project }} can neither fire nor recover while its query fails."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmqueryblocked"
      summary: "A query rule gets no answer."
    expr: "max by (job, project, rule) (label_replace(label_replace(qualm_rule_query_blocked{job=\"qualm\"}, \"project\", \"$1\", \"exported_project\", \"(.+)\"), \"rule\", \"$1\", \"exported_rule\", \"(.+)\")) == 1"
    for: "15m"
    labels:
      severity: "warning"
  - alert: "QualmSourceLagging"
    annotations:
      description: "The source {{ $labels.source }} in the project {{ $labels.project }} is {{ $value | humanizeDuration }} behind, so rules do not see its newest scores."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmsourcelagging"
      summary: "A source of scores has fallen behind."
    expr: "min by (job, project, source) (label_replace(label_replace(qualm_source_lag_seconds{job=\"qualm\"}, \"project\", \"$1\", \"exported_project\", \"(.+)\"), \"source\", \"$1\", \"exported_source\", \"(.+)\")) > 1800"
    for: "15m"
    labels:
      severity: "warning"
  - alert: "QualmSourceFailing"
    annotations:
      description: "Polls of the source {{ $labels.source }} in the project {{ $labels.project }} keep failing or leaving scores out."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmsourcefailing"
      summary: "A source of scores keeps failing."
    expr: "sum by (job, project, source) (label_replace(label_replace(increase(qualm_source_failures_total{job=\"qualm\"}[30m]), \"project\", \"$1\", \"exported_project\", \"(.+)\"), \"source\", \"$1\", \"exported_source\", \"(.+)\")) > 0"
    for: "45m"
    labels:
      severity: "warning"
- name: "qualm.objective.live.alerts"
  rules:
  - alert: "QualmErrorBudgetBurningFast"
    annotations:
      description: "{{ $value | humanizePercentage }} of the verdicts on {{ $labels.subject }} in the project {{ $labels.project }} are failures. The objective {{ $labels.objective }} allows 10%."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmerrorbudgetburningfast"
      summary: "A subject fails too often for its pass-rate objective."
    expr: |
      (
        objective:qualm_fail:ratio_rate1h{objective="live"} > 0.46
          and objective:qualm_verdicts:increase1h{objective="live"} >= 30
          and objective:qualm_fail:ratio_rate1h{objective="live"} > 0.1 + 3 * sqrt(0.09 / objective:qualm_verdicts:increase1h{objective="live"})
          unless objective:qualm_fail:ratio_rate5m{objective="live"} <= 0.46
      )
      or
      (
        objective:qualm_fail:ratio_rate6h{objective="live"} > 0.28
          and objective:qualm_verdicts:increase6h{objective="live"} >= 30
          and objective:qualm_fail:ratio_rate6h{objective="live"} > 0.1 + 3 * sqrt(0.09 / objective:qualm_verdicts:increase6h{objective="live"})
          unless objective:qualm_fail:ratio_rate30m{objective="live"} <= 0.28
      )
    for: "2m"
    labels:
      severity: "critical"
  - alert: "QualmErrorBudgetBurningSlowly"
    annotations:
      description: "{{ $value | humanizePercentage }} of the verdicts on {{ $labels.subject }} in the project {{ $labels.project }} are failures. The objective {{ $labels.objective }} allows 10%."
      runbook_url: "https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmerrorbudgetburningslowly"
      summary: "A subject fails too often for its pass-rate objective."
    expr: |
      (
        objective:qualm_fail:ratio_rate1d{objective="live"} > 0.19
          and objective:qualm_verdicts:increase1d{objective="live"} >= 30
          and objective:qualm_fail:ratio_rate1d{objective="live"} > 0.1 + 3 * sqrt(0.09 / objective:qualm_verdicts:increase1d{objective="live"})
          unless objective:qualm_fail:ratio_rate2h{objective="live"} <= 0.19
      )
      or
      (
        objective:qualm_fail:ratio_rate3d{objective="live"} > 0.1
          and objective:qualm_verdicts:increase3d{objective="live"} >= 30
          and objective:qualm_fail:ratio_rate3d{objective="live"} > 0.1 + 3 * sqrt(0.09 / objective:qualm_verdicts:increase3d{objective="live"})
          unless objective:qualm_fail:ratio_rate6h{objective="live"} <= 0.1
      )
    for: "1h"
    labels:
      severity: "warning"
