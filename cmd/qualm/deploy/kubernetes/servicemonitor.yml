# For the Prometheus Operator. The job takes the Service's name, qualm, which the rules expect.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: qualm
  labels: {app.kubernetes.io/name: qualm}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: qualm}
  endpoints:
    - port: http
      path: /metrics
      params:
        collect[]: [series, rules]
      authorization:
        credentials: {name: qualm, key: prometheus.token}
      # Moves aside the target's labels that qualm has too. Add the names of your slices.
      relabelings:
        - action: labelmap
          regex: (project|subject|suite|check|env|outcome|measure|status|version|rule|kind|state|severity|owner|monitor|source|channel|reason)
          replacement: target_$1
        - action: labeldrop
          regex: (project|subject|suite|check|env|outcome|measure|status|version|rule|kind|state|severity|owner|monitor|source|channel|reason)
    # Health is scraped apart, so that it arrives even if the series do not.
    - port: http
      path: /metrics
      params:
        collect[]: [health]
      authorization:
        credentials: {name: qualm, key: prometheus.token}
      relabelings:
        - action: labelmap
          regex: (project|subject|suite|check|env|outcome|measure|status|version|rule|kind|state|severity|owner|monitor|source|channel|reason)
          replacement: target_$1
        - action: labeldrop
          regex: (project|subject|suite|check|env|outcome|measure|status|version|rule|kind|state|severity|owner|monitor|source|channel|reason)
        - {action: replace, targetLabel: scrape, replacement: health}
