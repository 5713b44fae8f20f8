"""What a user can choose about an analysis. Each field is an option of `analyze`, where it is explained."""

from dataclasses import dataclass
from datetime import datetime

from crawlproj.errors import UserError

LEVELS = ("page", "host", "domain")


@dataclass(frozen=True)
class Options:
    by: str = "page"
    as_of: datetime | None = None
    since: datetime | None = None
    score: str | None = None
    exact: bool = False
    samples: int | None = None
    seed: int = 0
    same_host: bool = False
    max_url_length: int = 250
    max_links: int = 20_000
    max_pairs: int = 5_000_000
    all_pairs: bool = False

    def __post_init__(self) -> None:
        if self.by not in LEVELS:
            raise UserError(f"A graph cannot be grouped by {self.by!r}: choose one of {', '.join(LEVELS)}.")
        for name, least in {"samples": 1, "seed": 0, "max_url_length": 0, "max_links": 0, "max_pairs": 0}.items():
            if (value := getattr(self, name)) is not None and not least <= value < 2**63:
                raise UserError(f"--{name.replace('_', '-')} cannot be {value}: give a number from {least} up.")
        if self.since and self.as_of and self.since >= self.as_of:
            raise UserError("--since is not before --as-of: give an earlier date.")
