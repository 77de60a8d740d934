# A simulated scanner, the service, Prometheus and Grafana, reachable from this machine only.
# docs/deployment.md says how to start it and sign in.
name: intima

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-intima: &intima
  <<: *confined
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  depends_on:
    keys: {condition: service_completed_successfully}

services:
  # Makes the keys once, each party's in its own volume. Prometheus runs as another user.
  keys:
    <<: *intima
    depends_on: {}
    restart: "no"
    entrypoint: [sh, -ec]
    command:
      - |
        test -e /keys/service/token && exit
        intima keys /tmp/made --host service
        chmod 644 /tmp/made/subscriber/token /tmp/made/subscriber/tls.crt
        cp -r /tmp/made/. /keys/
    volumes:
      - service-keys:/keys/service
      - source-keys:/keys/source
      - subscriber-keys:/keys/subscriber

  simulator:
    <<: *intima
    command: [simulate, --publish, "tcp://0.0.0.0:5555", --keys, /keys/source]
    environment:
      NUMBA_CACHE_DIR: /tmp/numba
    volumes:
      - source-keys:/keys/source:ro

  # No shm_size: frames reach the workers through memfd, which counts toward mem_limit.
  service:
    <<: *intima
    command: [serve]
    environment:
      INTIMA_SOURCE: tcp://simulator:5555
      INTIMA_PUBLISH: tcp://0.0.0.0:5556
      INTIMA_HTTP: 0.0.0.0:8080
      INTIMA_KEYS: /keys/service
      INTIMA_ALLOW_HOST: service
      INTIMA_WORKERS: "2"
    ports: ["127.0.0.1:5556:5556", "127.0.0.1:8080:8080"]
    volumes:
      - service-keys:/keys/service:ro
      - data:/var/lib/intima
    mem_limit: 2g
    stop_grace_period: 30s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - |
          import ssl, urllib.request
          context = ssl.create_default_context(cafile="/keys/service/tls.crt")
          urllib.request.urlopen("https://localhost:8080/readyz", context=context)
      interval: 10s
      timeout: 5s
      start_period: 5m

  prometheus:
    <<: *confined
    image: prom/prometheus:v2.53.1
    command: [--config.file=/etc/prometheus/compose.yml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - subscriber-keys:/keys/subscriber:ro
      - metrics:/prometheus
    depends_on:
      keys: {condition: service_completed_successfully}

  # Anyone on this machine may look, and there is no account: metrics hold no patient data.
  grafana:
    <<: *confined
    image: grafana/grafana:11.2.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/intima.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/intima.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/intima.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/intima.json:ro
      - grafana:/var/lib/grafana

volumes:
  service-keys: {}
  source-keys: {}
  subscriber-keys: {}
  data: {}
  metrics: {}
  grafana: {}
