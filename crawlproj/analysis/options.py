"""What a user can choose about an analysis. Each field is an option of `analyze`, where it is explained."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from crawlproj.errors import UserError
from crawlproj.store.encoding import REGIONS

LEVELS = ("page", "host", "domain", "folder")
_LEAST = {"samples": 1, "seed": 0, "max_url_length": 0, "max_links": 0, "max_pairs": 0, "folders": 1}
MOST_FOLDERS = 100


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
    raw: bool = False
    region: Sequence[str] = ()
    skip_nofollow: bool = False
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    type: Sequence[str] = ()
    where: Sequence[str] = ()
    outside: bool = False
    folders: int | None = None
    groups: str | None = None
    by_field: str | None = None

    def __post_init__(self) -> None:
        self._normalise()
        if self.by not in LEVELS:
            raise UserError(
                f"A graph cannot be grouped by {self.by!r}: choose one of {', '.join(LEVELS)}, or use --by-field."
            )
        if (self.by != "page") + bool(self.groups) + bool(self.by_field) > 1 or (self.folders and self.by != "folder"):
            raise UserError(
                "Pages can be grouped in one way only: keep one of --by, --folders, --groups and --by-field."
            )
        for name, least in _LEAST.items():
            if (value := getattr(self, name)) is not None and not least <= value < 2**63:
                raise UserError(f"{flag(name)} cannot be {value}: give a number from {least} up.")
        if (self.folders or 0) > MOST_FOLDERS:
            raise UserError(f"--folders cannot be {self.folders}: give at most {MOST_FOLDERS}.")
        for region in set(self.region) - set(REGIONS):
            raise UserError(f"A page has no region {region!r}: choose among {', '.join(filter(None, REGIONS))}.")
        if self.since and self.as_of and self.since >= self.as_of:
            raise UserError("--since is not before --as-of: give an earlier date.")

    def _normalise(self) -> None:
        """Take one string for a list of one, commas between regions or types, and a Path for a file's name."""
        for name in ("region", "type", "include", "exclude", "where"):
            given = getattr(self, name)
            values = [given] if isinstance(given, str) else list(given)
            if name in ("region", "type"):
                values = [part.strip().lower() for value in values for part in value.split(",")]
            object.__setattr__(self, name, values)
        for name in ("score", "groups"):
            object.__setattr__(self, name, getattr(self, name) and str(getattr(self, name)))
        if self.folders and self.by == "page":
            object.__setattr__(self, "by", "folder")

    @property
    def level(self) -> str:
        """What a node is."""
        return "group" if self.groups or self.by_field else self.by


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
