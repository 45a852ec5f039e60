# The production stack on one machine. Set CARDIORULES_API_KEY and POSTGRES_PASSWORD, then: docker compose up --build
x-cardiorules: &cardiorules
  build: .
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  volumes: ["objects:/objects"]
  environment:
    CARDIORULES_API_KEY: ${CARDIORULES_API_KEY:?Choose a long random key}
    CARDIORULES_DATABASE_URL: postgresql://cardiorules@postgres/cardiorules
    PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a long random password}
    CARDIORULES_BROKER_URL: redis://redis:6379/0
    CARDIORULES_STORAGE_URL: /objects
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  api:
    <<: *cardiorules
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *cardiorules
    command: [worker]
    stop_grace_period: 30s
  migrate:
    <<: *cardiorules
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      volume-owner: {condition: service_completed_successfully}
  volume-owner:
    image: redis:7
    entrypoint: [chown, "10001:10001", /objects]
    volumes: ["objects:/objects"]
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
  objects:
  records:
