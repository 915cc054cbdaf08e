# The production stack. Secrets come from the environment, or from infra/.env: see docs/production.md.
name: fire-ops

x-conditions:
  - &healthy { condition: service_healthy }
  - &done { condition: service_completed_successfully }
  - &quick-check { interval: 10s, timeout: 15s, retries: 5, start_period: 2m }
  - &slow-check { interval: 1m, timeout: 30s, retries: 3, start_period: 2m, start_interval: 10s }

x-settings:
  - &hosts
    CODE_HOST: code
    MAPS_HOST: maps
    MLFLOW_HOST: mlflow
    OBJECTS_HOST: objects
    POSTGRES_HOST: postgres
    REDIS_HOST: redis
    WEBSERVER_HOST: webserver
    FIRE_OPS_PORT: "8440"
  - &postgres
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run infra/stack secrets}
  - &redis
    REDIS_PASSWORD: ${REDIS_PASSWORD:?run infra/stack secrets}
  - &objects
    OBJECTS_KEY_ID: ${OBJECTS_KEY_ID:?run infra/stack secrets}
    OBJECTS_SECRET: ${OBJECTS_SECRET:?run infra/stack secrets}
    OBJECTS_BUCKET: ${OBJECTS_BUCKET:-}
    OBJECTS_REGION: ${OBJECTS_REGION:-}
    OBJECTS_URL: ${OBJECTS_URL:-}
  - &everything
    <<: [*hosts, *postgres, *redis, *objects]
    CDSAPI_KEY: ${CDSAPI_KEY:-}
    FIRMS_MAP_KEY: ${FIRMS_MAP_KEY:-}
    FIRE_OPS_ALERT_URLS: ${FIRE_OPS_ALERT_URLS:-}
    FIRE_OPS_HEARTBEAT_URL: ${FIRE_OPS_HEARTBEAT_URL:-}
    # Only the proxy may know these.
    OPERATOR_PASSWORD: ""
    OFFICER_PASSWORD: ""

x-program: &program
  build: { context: .., dockerfile: infra/Dockerfile, target: programs }
  user: "10001"
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

x-fire-ops: &fire-ops
  <<: *program
  build: { context: .., dockerfile: infra/Dockerfile, target: cpu }
  env_file: [{ path: .env, required: false }] # for each region's own alert addresses
  environment: *everything
  volumes: [home:/state/home, ./regions:/state/regions:ro]

services:
  proxy:
    <<: *program
    command: proxy
    environment:
      <<: *hosts
      FIRE_OPS_HOST: ${FIRE_OPS_HOST:?set it to the name by which browsers reach this machine}
      FIRE_OPS_TLS: ${FIRE_OPS_TLS:-}
      OPERATOR_PASSWORD: ${OPERATOR_PASSWORD:?run infra/stack secrets}
      OFFICER_PASSWORD: ${OFFICER_PASSWORD:?run infra/stack secrets}
    ports: ["8440-8442:8440-8442"]
    volumes: [proxy:/state/proxy, ./tls:/tls:ro]
    healthcheck:
      <<: *quick-check
      test: [CMD, /opt/infra/health, proxy]

  postgres:
    <<: *program
    command: postgres
    environment: { <<: [*hosts, *postgres] }
    volumes: [postgres:/state/postgres]
    shm_size: 256mb
    stop_signal: SIGINT
    healthcheck:
      <<: *quick-check
      test: [CMD, /opt/infra/health, postgres]

  redis:
    <<: *program
    command: redis
    environment: { <<: [*hosts, *redis] }
    volumes: [redis:/state/redis]
    healthcheck:
      <<: *quick-check
      test: [CMD, /opt/infra/health, redis]

  objects:
    <<: *program
    command: objects
    environment: { <<: [*hosts, *objects] }
    volumes: [objects:/state/objects]
    healthcheck:
      <<: *quick-check
      test: [CMD, /opt/infra/health, objects]

  maps:
    <<: *program
    command: maps
    environment: { <<: [*hosts, *objects] }
    depends_on:
      objects: *healthy
    healthcheck:
      <<: *quick-check
      test: [CMD, /opt/infra/health, maps]

  migrate:
    <<: *fire-ops
    command: migrate
    restart: "no"
    depends_on:
      postgres: *healthy

  mlflow:
    <<: *fire-ops
    command: mlflow
    env_file: []
    environment: { <<: [*hosts, *postgres, *objects] }
    volumes: []
    depends_on:
      migrate: *done
      objects: *healthy
    healthcheck:
      <<: *quick-check
      test: [CMD, /opt/infra/health, mlflow]

  code:
    <<: *fire-ops
    command: code
    depends_on:
      migrate: *done
    healthcheck:
      <<: *slow-check
      test: [CMD, /opt/infra/health, code]

  webserver:
    <<: *fire-ops
    command: webserver
    depends_on:
      code: *healthy
      redis: *healthy
    healthcheck:
      <<: *quick-check
      test: [CMD, /opt/infra/health, webserver]

  daemon:
    <<: *fire-ops
    command: daemon
    depends_on:
      code: *healthy
      redis: *healthy
    healthcheck:
      <<: *slow-check
      test: [CMD, /opt/infra/health, daemon]

  worker: &worker
    <<: *fire-ops
    command: worker
    environment:
      <<: *everything
      WORKER_QUEUES: ${WORKER_QUEUES:-}
    deploy: { replicas: 2 }
    depends_on:
      migrate: *done
      redis: *healthy
      objects: *healthy
    healthcheck:
      <<: *slow-check
      test: [CMD, /opt/infra/health, worker]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build: { context: .., dockerfile: infra/Dockerfile, target: cuda }
    environment: { <<: *everything, WORKER_QUEUES: training, WORKER_RUNS: "1" }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  # For commands: docker compose run --rm tools fire-ops sichuan doctor
  tools:
    <<: *fire-ops
    profiles: [tools]
    read_only: true # so that no backup is written to a place that vanishes with the container
    tmpfs: [/tmp, "/home/fire-ops:uid=10001"]
    pull_policy: build # or it would keep the old code after an upgrade
    working_dir: /backups
    restart: "no"
    volumes: [home:/state/home, ./regions:/state/regions, ./backups:/backups]
    depends_on:
      postgres: *healthy
      objects: *healthy

volumes:
  home:
  objects:
  postgres:
  proxy:
  redis:
