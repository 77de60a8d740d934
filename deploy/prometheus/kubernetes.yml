# Every replica, by its address in the headless service. Mount the subscriber's keys as a secret.
global: {scrape_interval: 5s, evaluation_interval: 15s}
rule_files: [alerts.yml]
scrape_configs:
  - job_name: intima
    scheme: https
    authorization: {credentials_file: /keys/subscriber/token}
    tls_config: {ca_file: /keys/subscriber/tls.crt, server_name: localhost}
    dns_sd_configs:
      - {names: [intima.intima.svc.cluster.local], type: A, port: 8080}
