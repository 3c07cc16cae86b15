# A team's service: see docs/service.md. First copy tracking/env.example to .env and fill it in.
name: sweepkit

x-common: &common
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  init: true

x-sweepkit: &sweepkit
  <<: *common
  build: {context: ., dockerfile: tracking/Dockerfile}

x-checks: &checks
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 2m

# These keep MLflow and Ray from contacting anyone outside. The head sets the rest of Ray's as it starts.
x-quiet: &quiet
  MLFLOW_DISABLE_TELEMETRY: "true"
  MLFLOW_MODEL_CATALOG_URI: ""
  RAY_USAGE_STATS_ENABLED: "0"
  RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER: "0"

x-node: &node
  <<: *sweepkit
  environment:
    <<: *quiet
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?Set it in .env; see tracking/env.example}
  networks: [pool]
  shm_size: 2gb
  depends_on:
    service: {condition: service_healthy}
  healthcheck:
    <<: *checks
    test: [CMD, pgrep, -x, raylet]

services:
  postgres:
    <<: *common
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env; see tracking/env.example}
      LEDGER_PASSWORD: ${LEDGER_PASSWORD:?Set it in .env; see tracking/env.example}
      MLFLOW_PASSWORD: ${MLFLOW_PASSWORD:?Set it in .env; see tracking/env.example}
    volumes:
      - database:/var/lib/postgresql/data
      - ./tracking/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    networks: [records]
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -U, postgres]

  mlflow:
    <<: *sweepkit
    command: >-
      python -P -m gunicorn --bind 0.0.0.0:5000 --threads 8 --timeout 0 --no-control-socket
      --config python:sweepkit.tracking "sweepkit.tracking.hosted:mlflow_app()"
    environment:
      <<: *quiet
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg://mlflow:${MLFLOW_PASSWORD}@postgres:5432/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: /srv/artifacts
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:*,127.0.0.1:*
    volumes: ["artifacts:/srv/artifacts"]
    networks: [records]
    ports: ["127.0.0.1:5000:5000"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, curl, -fsS, "http://127.0.0.1:5000/health"]

  tensorboard:
    <<: *sweepkit
    command: python -P -m sweepkit.tracking.hosted --logdir /srv/home/tensorboard --host 0.0.0.0 --port 6006
    volumes: ["home:/srv/home:ro"]
    networks: [records]
    ports: ["127.0.0.1:6006:6006"]
    healthcheck:
      <<: *checks
      test: [CMD, curl, -fsS, "http://127.0.0.1:6006/data/environment"]

  service:
    <<: *sweepkit
    command: sweep serve --host 0.0.0.0 --port 8765 --ray head:6379 --head
    environment:
      <<: *quiet
      RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN}
      SWEEP_TOKEN: ${SWEEP_TOKEN:?Set it in .env; see tracking/env.example}
      SWEEP_DATABASE_URL: postgresql://ledger:${LEDGER_PASSWORD}@postgres:5432/ledger
      SWEEP_HOME: /srv/home
      SWEEP_DATA: /srv/data
      SWEEP_MAX_UPLOAD_MB: ${SWEEP_MAX_UPLOAD_MB:-2000}
      SWEEP_MLFLOW_URL: ${SWEEP_MLFLOW_URL:-http://localhost:5000}
      SWEEP_TENSORBOARD_URL: ${SWEEP_TENSORBOARD_URL:-http://localhost:6006}
      MLFLOW_TRACKING_URI: http://mlflow:5000
      KERAS_HOME: /srv/home/keras
    volumes:
      - home:/srv/home
      - ${SWEEP_DATA:-data}:/srv/data:ro
    networks:
      records: {}
      pool: {aliases: [head]}
    ports: ["127.0.0.1:8765:8765"]
    shm_size: 2gb
    stop_grace_period: 30s
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, 'echo "Authorization: Bearer $$SWEEP_TOKEN" | curl -fsS -H @- http://127.0.0.1:8765/healthz']

  worker:
    <<: *node
    command: sweep node head:6379 --gpus 0

  gpu-worker:
    <<: *node
    profiles: [gpu]
    build:
      context: .
      dockerfile: tracking/Dockerfile
      args: {EXTRAS: "ray,gpu,jax", MORE: "jax[cuda12]"}
    command: sweep node head:6379
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

networks:
  # Trials run on `pool`, which has no route to PostgreSQL, MLflow or TensorBoard.
  records: {}
  pool:
    name: ${POOL_NETWORK:-sweepkit_pool}
    external: ${POOL_IS_SHARED:-false}

volumes:
  database: {}
  artifacts: {}
  home: {}
  data: {}
