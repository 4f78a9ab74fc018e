# The objective is the default one: 90%.
rule_files: [../rendered/records.yml, ../rendered/alerts.yml]
tests:
  - name: an outage after two good hours pages once for two replicas, and ends soon after it
    interval: 1m
    input_series:
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", outcome="pass"}', values: 0+19x120 2280x39 2280+20x60}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", outcome="fail"}', values: 0+1x120 120+20x39 900x60}
      - {series: 'qualm_results_total{job="qualm", instance="b", project="p", subject="bot", check="overall", outcome="pass"}', values: 0+19x120 2280x39 2280+20x60}
      - {series: 'qualm_results_total{job="qualm", instance="b", project="p", subject="bot", check="overall", outcome="fail"}', values: 0+1x120 120+20x39 900x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname="QualmErrorBudgetBurningFast", alertstate="firing", subject="bot"}[1d])', eval_time: 2h}
      - expr: count by (subject) (ALERTS{alertname="QualmErrorBudgetBurningFast", alertstate="firing"})
        eval_time: 155m
        exp_samples: [{labels: '{subject="bot"}', value: 1}]
      - {expr: 'ALERTS{alertname="QualmErrorBudgetBurningFast", alertstate="firing", subject="bot"}', eval_time: 190m}

  - name: a lull in the traffic is no recovery
    interval: 1m
    input_series:
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", outcome="pass"}', values: 0x60}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", outcome="fail"}', values: 0+20x20 400x40}
    promql_expr_test:
      - expr: count by (subject) (ALERTS{alertname="QualmErrorBudgetBurningFast", alertstate="firing"})
        eval_time: 50m
        exp_samples: [{labels: '{subject="bot"}', value: 1}]

  - name: 85% warns and never pages, and 92% does neither
    interval: 1m
    input_series:
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", outcome="pass"}', values: 0+17x120}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", outcome="fail"}', values: 0+3x120}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="fine", check="overall", outcome="pass"}', values: 0+23x120}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="fine", check="overall", outcome="fail"}', values: 0+2x120}
    promql_expr_test:
      - expr: count by (subject) (ALERTS{alertname="QualmErrorBudgetBurningSlowly", alertstate="firing"})
        eval_time: 2h
        exp_samples: [{labels: '{subject="bot"}', value: 1}]
      - {expr: 'count_over_time(ALERTS{alertname="QualmErrorBudgetBurningFast", alertstate="firing", subject="bot"}[1d])', eval_time: 2h}
      - {expr: 'count_over_time(ALERTS{alertname="QualmErrorBudgetBurningSlowly", alertstate="firing", subject="fine"}[1d])', eval_time: 2h}
      - {expr: 'round(sum(objective:qualm_error_budget_left:ratio{subject="fine"}) * 1000)', eval_time: 2h, exp_samples: [{labels: '{}', value: 200}]}

  - name: a few failures in thin traffic are no evidence
    interval: 1m
    input_series:
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", outcome="pass"}', values: 0+0.35x120}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", outcome="fail"}', values: 0+0.06x120}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="rare", check="overall", outcome="pass"}', values: 0x120}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="rare", check="overall", outcome="fail"}', values: 0x10 5x110}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname="QualmErrorBudgetBurningSlowly", alertstate="firing", subject="bot"}[1d])', eval_time: 2h}
      - {expr: 'count_over_time(ALERTS{alertname="QualmErrorBudgetBurningFast", alertstate="firing", subject="rare"}[1d])', eval_time: 2h}

  - name: with a target label env, staging's outage is not that of prod, and pull requests page nobody
    interval: 1m
    input_series:
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", env="prod", exported_env="prod", outcome="pass"}', values: 0+20x30}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", env="prod", exported_env="prod", outcome="fail"}', values: 0x30}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", env="prod", exported_env="staging", outcome="pass"}', values: 0x30}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", env="prod", exported_env="staging", outcome="fail"}', values: 0+40x30}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", env="prod", exported_env="pr", outcome="fail"}', values: 0+40x30}
    promql_expr_test:
      - expr: count by (env) (ALERTS{alertname="QualmErrorBudgetBurningFast", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{env="staging"}', value: 1}]

  - name: a restore is no outage
    interval: 1m
    input_series:
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", outcome="pass"}', values: 9000+20x30 0+20x30}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", outcome="fail"}', values: 9000x30 0x30}
    promql_expr_test:
      - {expr: 'max_over_time(objective:qualm_fail:ratio_rate1h[1h]) > 0', eval_time: 1h}
