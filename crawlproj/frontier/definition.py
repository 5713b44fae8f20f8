"""What a spider wants a crawl to be."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Definition:
    name: str
    spider: str
    seeds: list[str] = field(default_factory=list)
    domains: list[str] | None = None  # as the user gave them
    bound_to_seeds: bool = False  # without `domains`, the scope is the seeds' own
    needs_seeds: bool = True
    arguments: dict[str, Any] = field(default_factory=dict)  # others that may not change between runs
    afresh: bool = False  # if the crawl of that name is complete, start a new one
    bare_seeds: frozenset[str] = frozenset()  # those of `seeds` that were given without their http://
