# The demo:         docker compose up
# Your own models:  MODELS=/path/to/models docker compose up server prometheus grafana
name: hedgerow

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  train:
    <<: *confined
    build: {context: .., dockerfile: deploy/Dockerfile, target: trainer}
    command: [train, /data/penguins.csv, --target, species, --out, /models/penguins]
    read_only: true
    tmpfs: [/tmp]
    volumes:
      - ../cli/hedgerow_cli/data:/data:ro
      - demo:/models

  # It need not wait for `train`: it becomes ready when the first model appears.
  server:
    <<: *confined
    build: {context: .., dockerfile: deploy/Dockerfile, target: serving}
    command: [serve, /models]
    environment:
      HEDGEROW_SERVE_WORKERS: ${WORKERS:-1}
    read_only: true
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081"]
    volumes:
      - ${MODELS:-demo}:/models:ro

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - metrics:/prometheus

  # Anyone who reaches the port may look. There is no account, so there is no password.
  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/hedgerow.json
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - ./grafana/provisioning:/etc/grafana/provisioning:ro

volumes:
  demo:
  metrics:
