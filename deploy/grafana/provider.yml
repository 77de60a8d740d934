apiVersion: 1
providers:
  - name: Intima
    type: file
    options:
      path: /etc/grafana/dashboards
