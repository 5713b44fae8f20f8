# PostgreSQL, Redis and two scrapyd workers: see docs/fleet.md.
name: crawlproj

x-worker: &worker
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  environment:
    CRAWLPROJ_DATABASE_URL: postgresql://crawlproj:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres/crawlproj
    CRAWLPROJ_REDIS_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD}@redis
    SCRAPYD_USERNAME: crawlproj
    SCRAPYD_PASSWORD: ${SCRAPYD_PASSWORD:?set SCRAPYD_PASSWORD}
    SCRAPYD_BIND_ADDRESS: 0.0.0.0
  volumes: ["files:/home/crawlproj/home"]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: -c shared_buffers=1GB -c max_wal_size=4GB -c max_connections=200
    shm_size: 1g
    environment:
      POSTGRES_USER: crawlproj
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username crawlproj
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", "", "--requirepass", "${REDIS_PASSWORD:?set REDIS_PASSWORD}"]
    ports: ["127.0.0.1:6379:6379"]

  worker1:
    <<: *worker
    ports: ["127.0.0.1:6801:6800"]

  worker2:
    <<: *worker
    ports: ["127.0.0.1:6802:6800"]

volumes:
  database:
  files:
