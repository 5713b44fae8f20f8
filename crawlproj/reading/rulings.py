"""The verdicts that a person has set for pages and hosts, which take the place of the judge's."""

from collections.abc import Mapping

from crawlproj.parsing.urls import host_of
from crawlproj.reading.verdicts import ADULT_LABEL, Verdict

AUTO = "auto"  # withdraws a ruling
CHOICES = (Verdict.KEPT.value, Verdict.TOO_HARD.value, Verdict.UNSUITABLE.value, AUTO)


def host_ruling(rulings: Mapping[str, str], url: str) -> str | None:
    """Return the ruling on a URL's host, or on the nearest domain above it."""
    labels = host_of(url).split(".")
    return next(filter(None, (rulings.get(".".join(labels[n:])) for n in range(len(labels)))), None)


def ruling_on(rulings: Mapping[str, str], url: str, verdict: str | None, reason: str | None) -> str | None:
    """Return the verdict that a person has given a page, or None if its present one stands.

    Nobody has read every page of a host, so only a page's own `kept` overrules an offensive word or an adult label.
    """
    own = rulings.get(url)
    if own != Verdict.KEPT and (verdict == Verdict.OFFENSIVE or reason == ADULT_LABEL):
        return None
    return own or host_ruling(rulings, url)
