# For a service on the same machine, without keys. compose.yml shows the token and TLS.
global: {scrape_interval: 5s, evaluation_interval: 15s}
rule_files: [alerts.yml]
scrape_configs:
  - job_name: intima
    static_configs:
      - targets: ["127.0.0.1:8080"]
