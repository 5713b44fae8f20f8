"""What a search may be narrowed to, and the tags by which the index knows it."""

from dataclasses import dataclass, replace
from functools import lru_cache

from crawlproj.errors import UserError
from crawlproj.parsing.urls import host_of, normalise
from crawlproj.store.encoding import storable
from crawlproj.store.search.documents import Document

HIGHEST_GRADE = 30
VERDICTS = ("kept", "too_hard", "unrated")
COLLECTED = "file collected"


@dataclass(frozen=True)
class Filters:
    host: str | None = None  # takes in its subdomains
    type: str | None = None  # "image" or "image/png"
    max_grade: float | None = None
    verdict: str | None = None
    min_relevance: float | None = None
    files: bool = False  # only collected images, audio and video

    def checked(self) -> Filters:
        if self.max_grade is not None and not 0 <= self.max_grade <= HIGHEST_GRADE:
            raise UserError(f"The highest grade cannot be {self.max_grade:g}: give a number from 0 to {HIGHEST_GRADE}.")
        if self.min_relevance is not None and not 0 <= self.min_relevance <= 1:
            raise UserError(f"The least relevance cannot be {self.min_relevance:g}: give a number from 0 to 1.")
        if self.verdict and self.verdict not in VERDICTS:
            raise UserError(f"No result has the verdict {self.verdict[:40]!r}: choose one of {', '.join(VERDICTS)}.")
        host = storable((self.host or "").strip())
        if host:
            if not (url := normalise(host if "://" in host else f"http://{host}")):
                raise UserError(f"{host[:80]!r} is not a host: give a name such as www.example.edu.")
            host = host_of(url)
        return replace(self, host=host, type=storable((self.type or "").strip().lower().removesuffix("/*")))

    @property
    def tags(self) -> list[str]:
        named = {"host": self.host, "type": self.type, "verdict": self.verdict}
        return [f"{name} {value}" for name, value in named.items() if value] + [COLLECTED] * self.files


def tags_of(document: Document) -> list[str]:
    """Return the document's tags. Each has a space, so none is a word."""
    origin = "/".join(document.url.split("/", 3)[:3])
    return _tags(origin, document.mime, document.verdict, document.collected)


@lru_cache(4096)
def _tags(origin: str, mime: str | None, verdict: str | None, collected: bool) -> list[str]:
    url = normalise(origin) if origin.startswith(("http://", "https://")) else None  # an edge list's label may be none
    labels = host_of(url)[-253:].split(".") if url else []
    hosts = [f"host {'.'.join(labels[first:])}" for first in range(len(labels))]
    types = [f"type {name}" for name in {mime[:200], mime[:200].partition("/")[0]}] if mime else []
    return hosts + types + [f"verdict {verdict}"] * bool(verdict) + [COLLECTED] * collected
