# PostgreSQL, Redis, two scrapyd workers and a Dask cluster: see docs/fleet.md and docs/scale.md.
name: crawlproj

x-crawlproj: &crawlproj
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped

x-worker: &worker
  <<: *crawlproj
  environment:
    CRAWLPROJ_DATABASE_URL: &database postgresql://crawlproj:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres/crawlproj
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

  # Whoever reaches the scheduler can run code on its workers, and it has no password, so its port is not published.
  dask-scheduler:
    <<: *crawlproj
    command: dask scheduler --no-dashboard

  dask-worker:
    <<: *crawlproj
    command: dask worker tcp://dask-scheduler:8786 --nthreads 2 --memory-limit 0 --no-dashboard
    environment:
      CRAWLPROJ_DATABASE_URL: *database
    deploy: { replicas: 2 }
    depends_on:
      postgres: { condition: service_healthy }
      dask-scheduler: { condition: service_started }

volumes:
  database:
  files:
