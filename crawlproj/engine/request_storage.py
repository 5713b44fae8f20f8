"""Plain `scrapy.Request`s in the record, as JSON."""

import logging
from typing import Any

import orjson
from scrapy import Request, Spider
from scrapy.utils.request import request_from_dict
from xxhash import xxh3_64_hexdigest

from crawlproj.items import Target

logger = logging.getLogger(__name__)
_NOT_STORED = ("url", "id", "parent_id", "dont_filter")
_OUR_META = ("depth", "dont_retry", "verbatim_url")


def identity(request: Request, url: str) -> str:
    """Return what tells one request from another: its URL, and for a form what it sends."""
    plain = request.method == "GET" and not request.body
    return url if plain else f"{request.method} {url} {xxh3_64_hexdigest(request.body)}"


class RequestShelf:
    """Packs requests for the record. One that JSON cannot hold stays in memory, and so does not survive the run."""

    def __init__(self, spider: Spider) -> None:
        self._spider = spider
        self._in_memory: dict[int, Request] = {}

    def pack(self, request: Request, target_id: int) -> dict[str, Any]:
        try:
            fields = {k: v for k, v in request.to_dict(spider=self._spider).items() if v and k not in _NOT_STORED}
            fields["meta"] = {k: v for k, v in request.meta.items() if k not in _OUR_META}
            fields["body"] = request.body.hex()
            fields["headers"] = {k.decode(): [v.hex() for v in values] for k, values in request.headers.items()}
            text = orjson.dumps(fields)
            secret = any(word in text.lower() for word in (b"authorization", b"http_pass", b'"proxy"', b"cookie"))
            if orjson.loads(text) == fields and b"\\u0000" not in text and not secret:
                return fields
        except ValueError, TypeError:
            pass
        if not self._in_memory:
            logger.info("%s cannot be stored, so a restart skips it and its like: see docs/extending.md.", request)
        self._in_memory.setdefault(target_id, request)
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
        if request is None:
            return None
        meta = request.meta | {"depth": target.depth, "dont_retry": True, "verbatim_url": True}
        return request.replace(url=target.url, meta=meta, dont_filter=False)

    def discard(self, target_id: int) -> None:
        self._in_memory.pop(target_id, None)
