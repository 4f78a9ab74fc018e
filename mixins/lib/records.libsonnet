// Ratios and means for each check, over all its slices. Where there were no results they are absent.
function(config)
  local q = (import 'promql.libsonnet')(config);
  local check = ['project', 'subject', 'suite', 'check', 'env'];

  local records(window) =
    local over(func, metric) = '%s(%s[%s])' % [func, q.select(metric), window];
    local results = 'check:qualm_results:rate' + window;
    local share(part, whole) = 'sum without (outcome) (%s{%s}) / (sum without (outcome) (%s{%s}) > 0)' % [results, part, results, whole];
    local mean(sum, count) = 'avg without (instance) (%s / (%s > 0))' % [q.perReplica(check, sum), q.perReplica(check, count)];
    // Scores may be negative, and rate() would take a falling sum for a reset. delta() knows no resets,
    // so a series is left out while its window has one. Only a restore makes one.
    local scores(part) = '%s unless %s > 0' % [over('delta', 'qualm_score' + part), over('resets', 'qualm_score_count')];
    [
      { record: results, expr: q.total(check + ['outcome'], over('rate', 'qualm_results_total')) },
      { record: 'check:qualm_pass:ratio_rate' + window, expr: share('outcome="pass"', 'outcome=~"pass|fail"') },
      { record: 'check:qualm_error:ratio_rate' + window, expr: share('outcome="error"', 'outcome!="skip"') },
      { record: 'check:qualm_score:mean' + window, expr: mean(scores('_sum'), scores('_count')) },
      { record: 'check:qualm_cost_usd:rate' + window, expr: q.total(check, over('rate', 'qualm_cost_usd_total')) },
      { record: 'check:qualm_latency_seconds:mean' + window, expr: mean(over('rate', 'qualm_latency_seconds_sum'), over('rate', 'qualm_latency_seconds_count')) },
      {
        record: 'check:qualm_latency_seconds:p95_' + window,
        expr: 'max without (instance) (histogram_quantile(0.95, %s) >= 0)' % q.perReplica(check + ['le'], over('rate', 'qualm_latency_seconds_bucket')),
      },
    ];

  [{ name: 'qualm.records', rules: std.flatMap(records, config.recordWindows) }]
