"""The seeds that users push to Redis."""

import logging
from collections.abc import Iterable
from typing import Any

import orjson
from scrapy.settings import BaseSettings
from scrapy_redis import defaults

from crawlproj.fleet.redis_client import RedisClient
from crawlproj.parsing.urls import normalise
from crawlproj.runtime.terminal import printable

logger = logging.getLogger(__name__)
MOST = 500  # at one time


class SeedQueue:
    """scrapy-redis's start URLs, in a list, set or sorted set. An entry is removed only once it is in the database."""

    def __init__(self, redis: RedisClient, settings: BaseSettings, names: Iterable[str]) -> None:
        self._client: Any = redis.client
        pattern = settings.get("REDIS_START_URLS_KEY", defaults.START_URLS_KEY)
        self.keys = list(dict.fromkeys(pattern % {"name": name} for name in names))

    def peek(self) -> list[tuple[str, bytes, bytes]]:
        """Return some entries, each with its key and the key's type."""
        read = {
            b"list": lambda key: self._client.lrange(key, 0, MOST - 1),
            b"set": lambda key: self._client.srandmember(key, MOST),
            b"zset": lambda key: self._client.zrevrange(key, 0, MOST - 1),
        }
        kinds = {key: self._client.type(key) for key in self.keys}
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
