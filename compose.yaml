# The production stack on one machine. Set CARDIORULES_API_KEY and POSTGRES_PASSWORD, then: docker compose up --build
x-cardiorules: &cardiorules
  build: .
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # The API gives its requests 20 s.
  stop_grace_period: 30s
  volumes:
    # A new volume takes its owner from the image's /objects.
    - objects:/objects
    # Uploads and exports pass through TMPDIR, so that is a volume on disk, where /tmp is memory.
    - /var/tmp
    # A folder of yours, such as ./config, for the files that settings name. Without one, an empty volume.
    - ${CONFIG_FOLDER:-no-config}:/etc/cardiorules:ro
  environment:
    TMPDIR: /var/tmp
    CARDIORULES_API_KEY: ${CARDIORULES_API_KEY:?Choose a long random key}
    CARDIORULES_DATABASE_URL: postgresql://cardiorules@postgres/cardiorules
    PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a long random password}
    CARDIORULES_BROKER_URL: redis://redis:6379/0
    CARDIORULES_STORAGE_URL: /objects
    CARDIORULES_HEARTBEAT_FILE: /tmp/heartbeat
    # It has another name outside, since the host's own SSL_CERT_FILE is not in the container.
    SSL_CERT_FILE: ${CONTAINER_SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}
    # These are passed on from your shell or from .env, if they are set there.
    CARDIORULES_API_PROCESSES:
    CARDIORULES_HEAVY_PROCESSES:
    CARDIORULES_HEAVY_MEMORY_MB:
    CARDIORULES_HEAVY_SECONDS:
    CARDIORULES_QUEUE_SECONDS:
    CARDIORULES_STALL_SECONDS:
    CARDIORULES_ROUTES:
    CARDIORULES_CONCURRENCY:
    CARDIORULES_THREADS:
    CARDIORULES_JOB_SECONDS:
    CARDIORULES_JOB_MEMORY_MB:
    CARDIORULES_LEASE_SECONDS:
    CARDIORULES_MAX_ATTEMPTS:
    CARDIORULES_FAIR_WAIT_SECONDS:
    CARDIORULES_MAX_UPLOAD_MB:
    CARDIORULES_MAX_QUEUED_JOBS:
    CARDIORULES_REQUESTS_PER_MINUTE:
    CARDIORULES_RETENTION_DAYS:
    CARDIORULES_AUDIT_DAYS:
    CARDIORULES_PUBLIC_URL:
    CARDIORULES_CDS_CLIENTS:
    CARDIORULES_FETCH_SECONDS:
    CARDIORULES_FETCH_MB:
    CARDIORULES_FHIR_CODES:
    CARDIORULES_CORS_ORIGINS:
    CARDIORULES_LOG_LEVEL:
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  api:
    <<: *cardiorules
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 10s
      start_period: 3m
  worker:
    <<: *cardiorules
    command: [worker]
    healthcheck:
      test: [CMD, sh, -c, 'test -n "$$(find /tmp/heartbeat -mmin -1)"']
      interval: 10s
      start_period: 10m
  migrate:
    <<: *cardiorules
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: cardiorules
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a long random password}
    volumes: ["records:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cardiorules]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    # It holds only wake-up calls, so it need not be saved.
    command: [redis-server, --save, ""]

volumes:
  no-config:
  objects:
  records:
