# There are no default secrets. Make them once, then start:
#   (umask 077; printf 'REDIS_PASSWORD=%s\nSTOCKADE_API_KEY=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) > .env)
#   docker compose up --build --wait --scale worker=3
# For the archive and the mirror in PostgreSQL as well:
#   printf 'POSTGRES_PASSWORD=%s\nCOMPOSE_PROFILES=postgres\n' $(openssl rand -hex 24) >> .env

x-settings: &settings
  REDIS_URL: redis://default:${REDIS_PASSWORD:?set it in .env, using letters and digits}@redis:6379
  STOCKADE_API_KEY: ${STOCKADE_API_KEY:?set it in .env, with 16 characters or more}
  STOCKADE_READ_KEY: ${STOCKADE_READ_KEY:-}
  STOCKADE_SHOPS: ${STOCKADE_SHOPS:-}
  STOCKADE_STRATEGY: ${STOCKADE_STRATEGY:-}
  # Services wait for PostgreSQL by themselves, so they do not depend on it.
  STOCKADE_ARCHIVE_URL: &postgres ${POSTGRES_PASSWORD:+postgres://stockade:${POSTGRES_PASSWORD}@postgres:5432/stockade}
  STOCKADE_ARCHIVE_AFTER_MS: ${STOCKADE_ARCHIVE_AFTER_MS:-}

# The image has the health check, which asks /readyz.
x-stockade: &stockade
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: redis:7.4-alpine
    command:
      - redis-server
      - --appendonly
      - 'yes'
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --save
      - ''
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env, using letters and digits}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes:
      - redis-data:/data
    restart: unless-stopped
    healthcheck:
      # redis-cli exits with 0 even when the answer is LOADING.
      test: ['CMD-SHELL', 'redis-cli ping | grep -q PONG']
      interval: 2s
      timeout: 2s
      retries: 5
      start_period: 5m

  api:
    <<: *stockade
    environment:
      <<: *settings
      STOCKADE_ROLE: api
    ports:
      - '127.0.0.1:${PORT:-3000}:3000'

  worker:
    <<: *stockade
    environment:
      <<: *settings
      STOCKADE_ROLE: worker
      STOCKADE_POSTGRES_URL: *postgres

  postgres:
    profiles: [postgres]
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: stockade
      # The image refuses to start without one.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes:
      - postgres-data:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      test: ['CMD', 'pg_isready', '-h', '127.0.0.1', '-U', 'stockade']
      interval: 2s
      timeout: 2s
      retries: 5
      start_period: 1m

volumes:
  redis-data:
  postgres-data:
