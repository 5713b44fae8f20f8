"""Plain `scrapy.Request`s in the database, as JSON."""

import logging
from typing import Any

import orjson
from scrapy import Request, Spider
from scrapy.utils.request import request_from_dict
from xxhash import xxh3_64_hexdigest

from crawlproj.download.attempt import ATTEMPT
from crawlproj.download.meta import PREFIX
from crawlproj.items import Target
from crawlproj.runtime.cache import RecentCache

logger = logging.getLogger(__name__)
_NOT_STORED = ("url", "id", "parent_id", "dont_filter")
_PER_ATTEMPT = ("depth", "verbatim_url", "download_latency", "retry_times")


def identity(request: Request, url: str) -> str:
    """Return what tells one request from another: its URL, and for a form what it sends."""
    plain = request.method == "GET" and not request.body
    return url if plain else f"{request.method} {url} {xxh3_64_hexdigest(request.body)}"


class RequestStorage:
    """A request that JSON cannot hold, or that has a secret, stays in memory, and so does not survive the run."""

    def __init__(self, spider: Spider) -> None:
        self._spider = spider
        self._in_memory: dict[int, Request] = {}
        self._retries: RecentCache[int, Request] = RecentCache(5_000)  # one that is forgotten is made afresh

    def pack(self, request: Request, target_id: int) -> dict[str, Any]:
        meta = {key: value for key, value in _own_meta(request).items() if key not in _PER_ATTEMPT}
        try:
            fields = {k: v for k, v in request.to_dict(spider=self._spider).items() if v and k not in _NOT_STORED}
            fields |= {"meta": meta, "body": request.body.hex()}
            fields["headers"] = {k.decode(): [v.hex() for v in values] for k, values in request.headers.items()}
            text = orjson.dumps(fields)
            secret = any(word in text.lower() for word in (b"authorization", b"http_pass", b'"proxy"', b"cookie"))
            if orjson.loads(text) == fields and b"\\u0000" not in text and not secret:
                return fields
        except ValueError, TypeError:
            pass
        if not self._in_memory:
            logger.info("%s cannot be stored, so a restart skips it and its like: see docs/extending.md.", request)
        self._in_memory.setdefault(target_id, request.replace(meta=meta))
        return {"in_memory": True}

    def unpack(self, target: Target) -> Request | None:
        """Return the request, or None if it was kept in the memory of an earlier run."""
        assert target.request is not None
        request = self._in_memory.get(target.id)
        if "in_memory" not in target.request:
            fields = {**target.request, "url": target.url, "body": bytes.fromhex(target.request["body"])}
            fields["headers"] = {k: list(map(bytes.fromhex, values)) for k, values in fields["headers"].items()}
            try:
                request = request_from_dict(fields, spider=self._spider)
            except ValueError:  # its callback is gone
                return None
        return request and request.replace(url=target.url, meta=request.meta | {"verbatim_url": True})

    def keep_retry(self, target: Target, request: Request) -> None:
        """Keep the request for a URL's next try, since a middleware may have changed its proxy or its headers."""
        request.meta.pop(ATTEMPT, None)
        self._retries[target.id] = request

    def pop_retry(self, target: Target) -> Request | None:
        request = self._retries.pop(target.id)
        return request and request.replace(dont_filter=False)

    def discard(self, target: Target) -> None:
        self._in_memory.pop(target.id, None)


def _own_meta(request: Request) -> dict[str, Any]:
    return {key: value for key, value in request.meta.items() if not str(key).startswith(PREFIX)}
