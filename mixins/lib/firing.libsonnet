// Raises qualm's open incidents from Prometheus, for those who want one path to Alertmanager.
function(config)
  local q = (import 'promql.libsonnet')(config);

  local incidents = 'qualm_rule_incident_timestamp_seconds';
  // A query rule's group may have an exported_env of its own, so env is restored only where the target has one.
  local targetsWithEnv = q.select('up', 'env!=""');
  local onTarget = q.on(['instance']);

  // The last part holds an alert for up to a day while its project cannot be
  // scraped, so that a restart of qualm is no recovery.
  local expr = |||
    max without (%(replicas)s) (%(incidents)s unless %(onTarget)s %(targetsWithEnv)s)
    or
    max without (%(replicas)s, exported_env) (%(restored)s)
    or
    (
      max without (alertname, alertstate) (ALERTS{alertname="QualmRuleFiring"})
        unless %(on)s %(scraped)s
        and %(on)s present_over_time(%(scraped)s[1d])
    )
  ||| % {
    replicas: std.join(', ', config.replicaLabels),
    incidents: q.select(incidents),
    on: q.on(['project']),
    scraped: q.select('qualm_incidents'),  // which comes in the same scrape as the incidents
    restored: q.restore(['env'], '%s and %s %s' % [q.select(incidents), onTarget, targetsWithEnv]),
    onTarget: onTarget,
    targetsWithEnv: targetsWithEnv,
  };

  [{
    name: 'qualm.firing',
    rules: [q.alert(
      'QualmRuleFiring', '{{ $labels.severity }}', null, expr,
      'A rule in qualm has an open incident.',
      'The rule {{ $labels.rule }}{{ with $labels.subject }} on {{ . }}{{ end }}{{ with $labels.check }} ({{ . }}){{ end }} '
      + 'has an open incident in the project {{ $labels.project }}.',
    )],
  }]
