# The Prometheus of compose.yml.
global:
  scrape_interval: 1m # Grafana's datasource says the same

rule_files: [/etc/prometheus/qualm-rules/*.yml]

# Health is scraped apart, so that it arrives even if the series do not.
scrape_configs:
  - job_name: qualm
    params:
      collect[]: [series, rules]
    authorization: {credentials_file: /run/secrets/prometheus.token}
    static_configs:
      - targets: ["qualm:9783"]
    # Moves aside the target's labels that qualm has too. Add the names of your slices.
    relabel_configs: &keep_qualms_labels
      - action: labelmap
        regex: &qualms_labels (project|subject|suite|check|env|outcome|measure|status|version|rule|kind|state|severity|owner|monitor|source|channel|reason)
        replacement: target_$1
      - action: labeldrop
        regex: *qualms_labels

  - job_name: qualm-health
    params:
      collect[]: [health]
    authorization: {credentials_file: /run/secrets/prometheus.token}
    static_configs:
      - targets: ["qualm:9783"]
        labels: {job: qualm, scrape: health}
    relabel_configs: *keep_qualms_labels
