# csarf with Kafka, simulated payments, Prometheus and Grafana, for one machine.
# Run `docker compose up --build`, then open http://localhost:3000. See docs/deploy.md.
name: csarf

x-csarf: &csarf
  build: .
  environment:
    CSARF_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
    CSARF_HTTP__ALLOW_UNAUTHENTICATED: "true" # the port is published on loopback only
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  kafka:
    image: &kafka-image apache/kafka:4.3.1
    hostname: kafka
    ports: ["127.0.0.1:9092:9092"]
    # Any KAFKA_ setting replaces the image's whole default config, so this is a complete one.
    environment:
      CLUSTER_ID: Y3NhcmYtY29tcG9zZS0wMQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: CONTAINERS://:19092,HOST://:9092,CONTROLLER://:29093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:29093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_BYTES: -1 # a replay may run far ahead of the learner
      KAFKA_LOG_SEGMENT_BYTES: 100000000
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      start_period: 2m
    restart: unless-stopped

  topics:
    image: *kafka-image
    # The simulator never stops, so each of its topics keeps about 1 GB.
    command:
      - sh
      - -ec
      - |
        for topic in transactions labels served scores dead-letters; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 \
            --create --if-not-exists --partitions 1 --topic "demo-$$topic" \
            --config retention.bytes=1000000000
        done
    depends_on:
      kafka: { condition: service_healthy }

  csarf:
    <<: *csarf
    command: [serve, --config, /etc/csarf/csarf.toml]
    ports: ["127.0.0.1:8000:8000"]
    volumes:
      - ./deploy/compose/csarf.toml:/etc/csarf/csarf.toml:ro
      - csarf:/var/lib/csarf
    stop_grace_period: 30s # for the last checkpoint
    depends_on:
      topics: { condition: service_completed_successfully }

  simulator:
    <<: *csarf
    # Fraud changes its pattern every 60,000 payments: every two minutes at this rate.
    command: [simulate, --config, /etc/csarf/csarf.toml, --rate, "500"]
    volumes:
      - ./deploy/compose/csarf.toml:/etc/csarf/csarf.toml:ro
    # It serves nothing, and `up --wait` in Compose 2 refuses a container whose check is switched off.
    healthcheck:
      test: [CMD, "true"]
    depends_on:
      csarf: { condition: service_healthy }
      prometheus: { condition: service_healthy } # so the charts show the model's first steps

  prometheus:
    image: prom/prometheus:v3.13.1
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  grafana:
    image: grafana/grafana:13.2.3
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # No account, since a default password is public. Logins are off too, for a volume that has one.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/csarf.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false" # or its Prometheus plugin wouldn't be pinned
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 5s
      start_period: 2m
    depends_on:
      prometheus: { condition: service_healthy }
    restart: unless-stopped

volumes:
  kafka:
  csarf:
  prometheus:
  grafana:
