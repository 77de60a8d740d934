# For a service with keys. The target's name must be one of the service's --allow-host.
global: {scrape_interval: 5s, evaluation_interval: 15s}
rule_files: [alerts.yml]
scrape_configs:
  - job_name: intima
    scheme: https
    authorization: {credentials_file: /keys/subscriber/token}
    tls_config: {ca_file: /keys/subscriber/tls.crt, server_name: localhost}
    static_configs:
      - targets: ["service:8080"]
