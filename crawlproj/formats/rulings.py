"""Pages and hosts with the verdicts that a person gives them, typed or in a table."""

import re
from pathlib import Path

from crawlproj.errors import UserError
from crawlproj.formats.delimited import PairColumns, Pairs
from crawlproj.formats.seeds import read_domains
from crawlproj.parsing.urls import normalise
from crawlproj.reading.rulings import CHOICES

_COLUMNS = PairColumns(
    "a URL or host and its verdict",
    (r"urls?|pages?|hosts?|sites?|domains?|address|target|urlorhost", r"verdicts?"),
    "head them `url` and `verdict`",
)


def read_target(text: str) -> str:
    """Return a page's URL or a host's name."""
    if re.match(r"https?://", text, re.IGNORECASE) and (url := normalise(text)):
        return url
    if re.fullmatch(r"(?:\*?\.)?[\w-]+(?:\.[\w-]+)+|localhost", text):
        return read_domains(text)[0]
    raise UserError(f"{text[:80]!r} is neither a URL nor a host: write https://example.org/page or example.org.")


def read_verdict(text: str) -> str:
    if (verdict := re.sub(r"[\s-]+", "_", text.strip().lower())) not in CHOICES:
        raise UserError(f"{text[:40]!r} is not a verdict that can be set: choose one of {', '.join(CHOICES)}.")
    return verdict


def read_rulings(path: Path) -> dict[str, str]:
    """Return the verdict for each URL or host. A row that still says `unrated`, as exported, is passed over."""
    rulings: dict[str, str] = {}
    for name, given in (pairs := Pairs(path, _COLUMNS)):
        if given.lower() == "unrated":
            continue
        try:
            target, verdict = read_target(name), read_verdict(given)
        except UserError as error:
            raise UserError(f"Line {pairs.line:,} of {path}: {error}") from None
        if rulings.setdefault(target, verdict) != verdict:
            raise pairs.fault(f"gives {target} a second, different verdict: keep one")
    if not rulings:
        raise UserError(f"{path} sets no verdict: give each row a URL or host, and one of {', '.join(CHOICES)}.")
    return rulings
