# Values are in thousandths.
rule_files: [../rendered/records.yml]
tests:
  - name: slices add up, replicas do not, scores may be negative, and silence gives nothing
    interval: 1m
    input_series:
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", language="de", outcome="pass"}', values: 0+30x10 300x10}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", language="en", outcome="pass"}', values: 0+30x10 300x10}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", language="de", outcome="fail"}', values: 0+20x10 200x10}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", language="de", outcome="error"}', values: 0+20x10 200x10}
      - {series: 'qualm_results_total{job="qualm", instance="a", project="p", subject="bot", check="overall", language="de", outcome="skip"}', values: 0+50x10 500x10}
      - {series: 'qualm_score_sum{job="qualm", instance="a", project="p", subject="bot", check="overall"}', values: 0-20x10 -200x10}
      - {series: 'qualm_score_count{job="qualm", instance="a", project="p", subject="bot", check="overall"}', values: 0+80x10 800x10}
      - {series: 'qualm_cost_usd_total{job="qualm", instance="a", project="p", subject="bot", check="overall"}', values: 0+6x10}
      - {series: 'qualm_latency_seconds_sum{job="qualm", instance="a", project="p", subject="bot", check="overall"}', values: 0+150x10}
      - {series: 'qualm_latency_seconds_count{job="qualm", instance="a", project="p", subject="bot", check="overall"}', values: 0+100x10}
      - {series: 'qualm_latency_seconds_bucket{job="qualm", instance="a", project="p", subject="bot", check="overall", le="1.0"}', values: 0+0x10}
      - {series: 'qualm_latency_seconds_bucket{job="qualm", instance="a", project="p", subject="bot", check="overall", le="2.5"}', values: 0+100x10}
      - {series: 'qualm_latency_seconds_bucket{job="qualm", instance="a", project="p", subject="bot", check="overall", le="+Inf"}', values: 0+100x10}
      - {series: 'qualm_results_total{job="qualm", instance="b", project="p", subject="bot", check="overall", language="de", outcome="pass"}', values: 0+30x10 300x10}
      - {series: 'qualm_results_total{job="qualm", instance="b", project="p", subject="bot", check="overall", language="en", outcome="pass"}', values: 0+30x10 300x10}
      - {series: 'qualm_results_total{job="qualm", instance="b", project="p", subject="bot", check="overall", language="de", outcome="fail"}', values: 0+20x10 200x10}
      - {series: 'qualm_results_total{job="qualm", instance="b", project="p", subject="bot", check="overall", language="de", outcome="error"}', values: 0+20x10 200x10}
      - {series: 'qualm_results_total{job="qualm", instance="b", project="p", subject="bot", check="overall", language="de", outcome="skip"}', values: 0+50x10 500x10}
      - {series: 'qualm_score_sum{job="qualm", instance="b", project="p", subject="bot", check="overall"}', values: 0-20x10 -200x10}
      - {series: 'qualm_score_count{job="qualm", instance="b", project="p", subject="bot", check="overall"}', values: 0+80x10 800x10}
      - {series: 'qualm_cost_usd_total{job="qualm", instance="b", project="p", subject="bot", check="overall"}', values: 0+6x10}
      - {series: 'qualm_latency_seconds_sum{job="qualm", instance="b", project="p", subject="bot", check="overall"}', values: 0+150x10}
      - {series: 'qualm_latency_seconds_count{job="qualm", instance="b", project="p", subject="bot", check="overall"}', values: 0+100x10}
      - {series: 'qualm_latency_seconds_bucket{job="qualm", instance="b", project="p", subject="bot", check="overall", le="1.0"}', values: 0+0x10}
      - {series: 'qualm_latency_seconds_bucket{job="qualm", instance="b", project="p", subject="bot", check="overall", le="2.5"}', values: 0+100x10}
      - {series: 'qualm_latency_seconds_bucket{job="qualm", instance="b", project="p", subject="bot", check="overall", le="+Inf"}', values: 0+100x10}
    promql_expr_test:
      - {expr: 'round(sum(check:qualm_results:rate5m{outcome="pass"}) * 1000)', eval_time: 10m, exp_samples: [{labels: '{}', value: 1000}]}
      - {expr: 'round(sum(check:qualm_pass:ratio_rate5m) * 1000)', eval_time: 10m, exp_samples: [{labels: '{}', value: 750}]}
      - {expr: 'round(sum(check:qualm_error:ratio_rate5m) * 1000)', eval_time: 10m, exp_samples: [{labels: '{}', value: 200}]}
      - {expr: 'round(sum(check:qualm_score:mean5m) * 1000)', eval_time: 10m, exp_samples: [{labels: '{}', value: -250}]}
      - {expr: 'round(sum(check:qualm_cost_usd:rate5m) * 1000)', eval_time: 10m, exp_samples: [{labels: '{}', value: 100}]}
      - {expr: 'round(sum(check:qualm_latency_seconds:mean5m) * 1000)', eval_time: 10m, exp_samples: [{labels: '{}', value: 1500}]}
      - {expr: 'round(sum(check:qualm_latency_seconds:p95_5m) * 1000)', eval_time: 10m, exp_samples: [{labels: '{}', value: 2425}]}
      - {expr: 'check:qualm_pass:ratio_rate5m', eval_time: 20m}
      - {expr: 'check:qualm_score:mean5m', eval_time: 20m}

  - name: a restore gives no false mean or spend
    interval: 1m
    input_series:
      - {series: 'qualm_score_count{job="qualm", instance="a", project="p", subject="bot", check="overall"}', values: 100+10x5 0+50x20}
      - {series: 'qualm_score_sum{job="qualm", instance="a", project="p", subject="bot", check="overall"}', values: 10+9x5 0+45x20}
      - {series: 'qualm_latency_seconds_count{job="qualm", instance="a", project="p", subject="bot", check="overall"}', values: 100+10x5 0+50x20}
      - {series: 'qualm_latency_seconds_sum{job="qualm", instance="a", project="p", subject="bot", check="overall"}', values: 900+20x5 0+100x20}
      - {series: 'qualm_cost_usd_total{job="qualm", instance="a", project="p", subject="bot", check="overall"}', values: 5000+6x5 0+6x20}
    promql_expr_test:
      - {expr: 'round(sum(max_over_time(check:qualm_score:mean1h[1h])) * 1000)', eval_time: 20m, exp_samples: [{labels: '{}', value: 900}]}
      - {expr: 'round(sum(check:qualm_score:mean5m) * 1000)', eval_time: 20m, exp_samples: [{labels: '{}', value: 900}]}
      - {expr: 'round(sum(check:qualm_latency_seconds:mean1h) * 1000)', eval_time: 20m, exp_samples: [{labels: '{}', value: 2000}]}
      - {expr: 'round(sum(max_over_time(check:qualm_cost_usd:rate5m[1h]) > bool 0.11) * 1000)', eval_time: 20m, exp_samples: [{labels: '{}', value: 0}]}
