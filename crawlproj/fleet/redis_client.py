"""The worker's one connection to Redis. Operations go in order and in batches, and wait while Redis is away."""

import asyncio
import logging
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from typing import Any

import orjson
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from scrapy.settings import BaseSettings, Settings
from scrapy_redis.connection import get_redis_from_settings

from crawlproj.errors import UserError, one_line
from crawlproj.services.redis import PrivateRedis

logger = logging.getLogger(__name__)

GRACE_MS = 1000  # several times as long as a worker takes to notice that Redis was emptied
EPOCH_KEY = "crawlproj:epoch"  # see leases.lua
# The replies of a server during a failover. From within a script, some servers give them only as part of another error.
FAILING_OVER = re.compile(r"\b(READONLY|MASTERDOWN|NOREPLICAS)\b")
PARAMETERS = {"socket_timeout": 3, "socket_connect_timeout": 3, "retry_on_timeout": False}


class RedisClient:
    def __init__(self, settings: BaseSettings) -> None:
        url = settings["REDIS_URL"] or os.environ.get("CRAWLPROJ_REDIS_URL")
        self._private = None if url else PrivateRedis()
        self.url: str = url or PrivateRedis().connect()
        self.client = _connect(self.url, settings)
        self.epoch: str | None = None
        self._patience = settings.getfloat("DATABASE_PATIENCE")
        self._script = self.client.register_script((resources.files("crawlproj.fleet") / "leases.lua").read_text())
        self._thread = ThreadPoolExecutor(1, "redis")
        self._queued: list[tuple[tuple[Any, ...], asyncio.Future[Any] | None]] = []
        self._has_work = asyncio.Event()

    def tell(self, *operation: Any) -> None:
        """Queue an operation of leases.lua."""
        self._queued.append((operation, None))
        self._has_work.set()

    def ask(self, *operation: Any) -> asyncio.Future[Any]:
        self._queued.append((operation, future := asyncio.get_running_loop().create_future()))
        self._has_work.set()
        return future

    async def call[T](self, work: Callable[[], T]) -> T:
        """Run something that uses `client`, again and again while Redis is away or failing over."""
        loop, lost_at = asyncio.get_running_loop(), None
        while True:
            try:
                if lost_at is not None:
                    await loop.run_in_executor(self._thread, self._reconnect)
                return await loop.run_in_executor(self._thread, work)
            except redis.RedisError as error:
                if not _may_pass(error):
                    raise UserError(
                        f"The crawl stopped because Redis refused a command ({_cause(error)}): "
                        "see to that, then run the same command to carry on."
                    ) from error
                if lost_at is None:
                    lost_at = time.monotonic()
                    logger.warning("Lost Redis (%s); waiting up to %g s for it.", _cause(error), self._patience)
                if time.monotonic() > lost_at + self._patience:
                    raise UserError(
                        f"The crawl stopped because Redis was away for {self._patience:g} s ({_cause(error)}): "
                        "start it, or point REDIS_URL at the primary, then run the same command to carry on."
                    ) from error
                await asyncio.sleep(0.1)

    def _reconnect(self) -> None:
        """After a failover, the address may lead to another server, which may lack the last turns and pauses."""
        self.client.connection_pool.disconnect()
        if self._private:
            self._private.connect()
        _check_server(self.client)
        self.client.delete(EPOCH_KEY)  # every worker then says again what it holds, as to an emptied Redis

    async def send_for_ever(self, idle_seconds: float, on_new_epoch: Callable[[], None]) -> None:
        """Send what is queued. When nothing is, still look in now and then, to learn if Redis was emptied."""
        loop = asyncio.get_running_loop()
        while True:
            timer = loop.call_later(idle_seconds, self._has_work.set)
            await self._has_work.wait()
            timer.cancel()
            epoch = self.epoch
            await self.flush()
            if self.epoch != epoch:
                on_new_epoch()

    async def flush(self) -> None:
        self._has_work.clear()
        batch = self._queued[:]
        operations = orjson.dumps([operation for operation, _ in batch])
        epoch, *results = orjson.loads(await self.call(lambda: self._script(args=[operations, GRACE_MS])))
        del self._queued[: len(batch)]
        self.epoch = epoch
        for (_, future), result in zip(batch, results, strict=True):
            if future and not future.done():
                future.set_result(result)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self.client.close()


def _connect(url: str, settings: BaseSettings) -> redis.Redis:
    # redis-py's own retries sleep for longer than the grace.
    parameters = PARAMETERS | {"retry": Retry(NoBackoff(), 1)} | settings.getdict("REDIS_PARAMS")
    try:
        client: redis.Redis = get_redis_from_settings(Settings({"REDIS_URL": url, "REDIS_PARAMS": parameters}))
        client.ping()
        _check_server(client)
    except ValueError, TypeError:
        # The library's own message may quote the password.
        raise UserError("REDIS_URL is malformed: write it as redis://:PASSWORD@HOST:PORT, with / as %2F.") from None
    except redis.RedisError as error:
        raise UserError(
            f"Redis cannot be reached ({one_line(error)}): check REDIS_URL and that the server is running."
        ) from None
    return client


def _check_server(client: redis.Redis) -> None:
    """Refuse a server on which turns and pauses would not hold."""
    try:
        info = client.info()
    except redis.ResponseError as error:
        if _may_pass(error):
            raise
        return  # some hosts forbid INFO
    if info.get("cluster_enabled"):
        raise UserError("REDIS_URL leads to a Redis Cluster, which a fleet cannot use: give it a single Redis server.")
    if info.get("maxmemory") and (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        raise UserError(
            f"Redis evicts keys when it is full ({policy}), which would cut short the pauses between requests: "
            "set its maxmemory-policy to noeviction."
        )


def _may_pass(error: redis.RedisError) -> bool:
    passing = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError, redis.exceptions.MasterDownError)
    return isinstance(error, passing) or bool(FAILING_OVER.search(str(error)))


def _cause(error: redis.RedisError) -> str:
    """Return the error without the hash and line of the script that met it."""
    return one_line(error).partition(" script: ")[0].rstrip(".")
