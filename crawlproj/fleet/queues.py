"""What reaches a worker through Redis's lists: word of sites that have gained work, and seeds from the user."""

import logging
from collections.abc import Iterable
from typing import Any

import orjson
from scrapy import Request, Spider
from scrapy.settings import BaseSettings
from scrapy_redis import defaults
from scrapy_redis.queue import FifoQueue

from crawlproj.fleet.redis_client import RedisClient
from crawlproj.parsing.urls import normalise
from crawlproj.runtime.terminal import printable

logger = logging.getLogger(__name__)
MOST = 500  # at one time
UNREAD_SECONDS = 60  # a dead worker's queue is then thrown away


class JsonSerializer:
    """In place of scrapy-redis's pickles, which would let anyone who can write to Redis run code on every worker."""

    @staticmethod
    def dumps(request: dict[str, Any]) -> bytes:
        return orjson.dumps({"url": request["url"], "meta": request["meta"]})

    @staticmethod
    def loads(data: bytes) -> dict[str, Any]:
        request = orjson.loads(data)
        return {"url": request["url"], "meta": request["meta"]}


class WorkerQueues:
    """A queue for each worker. The URLs themselves are in the database, so a message that is lost costs only time."""

    def __init__(self, redis: RedisClient, spider: Spider) -> None:
        self._client, self._spider = redis.client, spider

    def send(self, messages: Iterable[tuple[int, str, dict[str, Any]]]) -> None:
        """Each message is a worker, a site's origin, and what to say of it."""
        with self._client.pipeline(transaction=False) as pipeline:
            for worker, origin, message in messages:
                queue = self._queue(pipeline, worker)
                queue.push(Request(origin, meta=message))
                pipeline.expire(queue.key, UNREAD_SECONDS)
            pipeline.execute()

    def receive(self, worker: int) -> list[dict[str, Any]]:
        queue = self._queue(self._client, worker)
        return [request.meta for _ in range(min(len(queue), MOST)) if (request := queue.pop())]

    def _queue(self, client: object, worker: int) -> Any:
        return FifoQueue(client, self._spider, f"crawlproj:hand-overs:{worker}", serializer=JsonSerializer)


class SeedQueue:
    """scrapy-redis's start URLs, in a list, set or sorted set. An entry is removed only once it is in the database."""

    def __init__(self, redis: RedisClient, settings: BaseSettings, names: Iterable[str]) -> None:
        self._client: Any = redis.client
        pattern = settings.get("REDIS_START_URLS_KEY", defaults.START_URLS_KEY)
        self._keys = list(dict.fromkeys(pattern % {"name": name} for name in names))

    def peek(self) -> list[tuple[str, bytes, bytes]]:
        """Return some entries, each with its key and the key's type."""
        if not self._client.exists(*self._keys):
            return []
        read = {
            b"list": lambda key: self._client.lrange(key, 0, MOST - 1),
            b"set": lambda key: self._client.srandmember(key, MOST),
            b"zset": lambda key: self._client.zrevrange(key, 0, MOST - 1),
        }
        kinds = {key: self._client.type(key) for key in self._keys}
        return [(key, kind, entry) for key, kind in kinds.items() if kind in read for entry in read[kind](key)]

    def remove(self, entries: list[tuple[str, bytes, bytes]]) -> None:
        with self._client.pipeline(transaction=False) as pipeline:
            for key, kind, entry in entries:
                if kind == b"list":
                    pipeline.lrem(key, 1, entry)
                else:
                    (pipeline.srem if kind == b"set" else pipeline.zrem)(key, entry)
            pipeline.execute()


def seed_in(entry: bytes) -> str | None:
    """Return the URL in an entry, which is a URL or a JSON object with one. Refuse any other request than a GET."""
    text = entry.decode(errors="replace").strip()
    try:
        fields = orjson.loads(text) if text.startswith("{") else {"url": text}
    except orjson.JSONDecodeError:
        fields = {}
    typed = fields.pop("url", None)
    if not (url := normalise(typed) if isinstance(typed, str) else None):
        shown = "A JSON entry" if text.startswith("{") else printable(text[:100])  # a form may hold a password
        logger.warning("%s was pushed as a seed, but holds no http or https URL.", shown)
        return None
    if str(fields.get("method") or "GET").upper() == "GET":
        fields.pop("method", None)
    if not fields.get("meta"):
        fields.pop("meta", None)
    if fields:
        logger.warning(
            "The seed %s is refused, since it was pushed with %s: only a plain GET can be a seed.",
            *(printable(part[:200]) for part in (url, ", ".join(fields))),
        )
        return None
    return url
