# Breaker on PostgreSQL, with Celery for the jobs. There are no default secrets:
#
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" >> .env
#   docker compose up --build --wait
#   docker compose exec web breaker user create admin --role admin
#
# Breaker's own keys are generated into the `home` volume. See docs/operations/deploy.md.
name: breaker

x-breaker: &breaker
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - { path: breaker.env, required: false } # any further BREAKER_* settings
  environment:
    BREAKER_URL: ${BREAKER_URL:-http://localhost:${BREAKER_PORT:-8000}}
    BREAKER_DATABASE_URL: postgresql://breaker:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/breaker
    BREAKER_REDIS_URL: redis://redis:6379/0
    BREAKER_ALLOWED_HOSTS: web
    BREAKER_DRILL_URL: http://web:8000
    BREAKER_LOG_FORMAT: json
  volumes:
    - home:/data
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

# It passes only while beat, Redis and a worker all do their part.
x-jobs-check: &jobs-check
  test: [CMD, breaker, jobs]
  interval: 60s
  timeout: 20s
  start_period: 30s

services:
  web:
    <<: *breaker
    command: [breaker, serve, --host, 0.0.0.0, --port, "8000", --workers, "2", --no-setup]
    ports:
      - ${BREAKER_BIND:-127.0.0.1}:${BREAKER_PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *breaker
    command: [breaker, worker]
    healthcheck: *jobs-check

  beat:
    <<: *breaker
    command: [breaker, beat]
    healthcheck: *jobs-check

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: breaker
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, breaker]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that must survive: pending work is in PostgreSQL.
    command: [redis-server, --port, "6379", --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s

volumes:
  home:
  postgres:
