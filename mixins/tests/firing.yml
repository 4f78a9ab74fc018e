rule_files: [../rendered/firing.yml.optional]
tests:
  - name: an incident outlasts failed scrapes, even if those of health go on, and ends when qualm says so
    interval: 1m
    input_series:
      - series: qualm_rule_incident_timestamp_seconds{job="qualm", instance="a", project="p", rule="Tone", subject="bot", check="tone", severity="critical"}
        values: _x5 300x4 stale _x19 300x4 stale
      - series: qualm_rule_incident_timestamp_seconds{job="qualm", instance="b", project="p", rule="Tone", subject="bot", check="tone", severity="critical"}
        values: _x5 300x4 stale
      - series: qualm_incidents{job="qualm", instance="a", project="p", state="open", severity="info"}
        values: 0x9 stale _x19 0x20
      - series: qualm_project_stopped{job="qualm", instance="a", scrape="health", project="p"}
        values: 0x50
    alert_rule_test:
      - alertname: QualmRuleFiring
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: qualm, project: p, rule: Tone, subject: bot, check: tone, severity: critical}
            exp_annotations:
              summary: A rule in qualm has an open incident.
              description: The rule Tone on bot (tone) has an open incident in the project p.
              runbook_url: https://github.com/qualm/qualm/blob/main/docs/runbooks.md#qualmrulefiring
    promql_expr_test:
      - {expr: 'ALERTS{alertname="QualmRuleFiring"}', eval_time: 4m}
      - expr: sum(count_over_time(ALERTS{alertname="QualmRuleFiring", alertstate="firing"}[1h]))
        eval_time: 40m
        exp_samples: [{labels: '{}', value: 30}]
      - {expr: 'ALERTS{alertname="QualmRuleFiring"}', eval_time: 36m}

  - name: a target label env does not become the alert's
    interval: 1m
    input_series:
      - {series: 'up{job="qualm", instance="a", env="prod"}', values: 1x5}
      - {series: 'qualm_rule_incident_timestamp_seconds{job="qualm", instance="a", project="p", rule="Tone", severity="critical", env="prod", exported_env="staging"}', values: 1x5}
    promql_expr_test:
      - expr: count by (env, exported_env) (ALERTS{alertname="QualmRuleFiring", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{env="staging"}', value: 1}]

  - name: a query's own exported_env stays
    interval: 1m
    input_series:
      - {series: 'up{job="qualm", instance="a"}', values: 1x5}
      - {series: 'qualm_rule_incident_timestamp_seconds{job="qualm", instance="a", project="p", rule="Deep", severity="critical", env="prod", exported_env="x"}', values: 1x5}
    promql_expr_test:
      - expr: count by (env, exported_env) (ALERTS{alertname="QualmRuleFiring", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{env="prod", exported_env="x"}', value: 1}]
