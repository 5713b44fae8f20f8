"""Learns from a few samples which pages of a site have scripts that add links or text.

A page's traits are its folder, its scripts, and the empty elements that they may fill. A page is a sample if it is
among its site's first, has a trait that is new to the site, or is due for another look at its folder. When a page's
scripts add something, the credit goes to those of its traits that have least often added nothing, and pages with such a
trait are rendered until several have added nothing.
"""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from crawlproj.parsing.urls import origin_of, path_of
from crawlproj.runtime.cache import RecentCache

FIRST_SAMPLES = 2
# New traits earn a site this many samples and one more for every so many pages, since each page might bring its own.
MOST_SAMPLES, PAGES_FOR_A_SAMPLE = 12, 40
FIRST_LOOK, LONGEST_GAP = 50, 1_000  # pages of a folder; each gap between looks is eight times the last
PATIENCE, MOST_PATIENCE = 4, 100  # renders that may add nothing, for each that has added something
MOST_TRAITS = 1_000  # of a site
_FOLDER = re.compile(r"(?:/[a-z]{2}(?:-[a-zA-Z]{2})?(?=/))?(/[^/]*(?=/))?")  # the first, after any language
_NUMBERS = re.compile(r"\d+")


@dataclass(slots=True, eq=False)
class _Trait:
    gains: int = 0
    misses: int = 0
    credit: int = 0  # renders that may yet add nothing
    pages: int = 0  # counted for folders alone
    next_look: int = FIRST_LOOK
    samples: tuple[asyncio.Event, ...] = ()  # under way; each is set when its result is in


@dataclass(slots=True)
class _Site:
    traits: dict[int | str, _Trait] = field(default_factory=dict)
    pages: int = 0
    samples: int = 0


class Trial:
    """A page that is to be rendered. Pages like it wait until it has ended."""

    def __init__(self, traits: list[_Trait], is_sample: bool) -> None:
        self._traits, self._ended, self.is_sample = traits, asyncio.Event(), is_sample
        for trait in traits if is_sample else ():
            trait.samples += (self._ended,)

    def end(self, added: bool | None) -> None:
        """Learn whether the scripts added anything, or None if that could not be seen."""
        fewest = min(trait.misses for trait in self._traits)
        for trait in self._traits:
            trait.samples = tuple(sample for sample in trait.samples if sample is not self._ended)
            if added is False:
                trait.misses, trait.credit = trait.misses + 1, max(trait.credit - 1, 0)
            elif added and trait.misses == fewest:
                trait.gains += 1
                trait.credit = min(PATIENCE * trait.gains, MOST_PATIENCE)
        self._ended.set()


class Deferral:
    """A page that is like samples which are under way."""

    def __init__(self, traits: list[_Trait], samples: set[asyncio.Event]) -> None:
        self._traits, self._samples = traits, samples

    async def decided(self) -> Trial | None:
        for sample in self._samples:
            await sample.wait()
        return Trial(self._traits, is_sample=False) if any(trait.credit for trait in self._traits) else None


type Choice = Trial | Deferral | None  # None if the page is not to be rendered


class Sampler:
    def __init__(self, sites: int) -> None:
        self._sites: RecentCache[str, _Site] = RecentCache(sites)

    def consider_shell(self, url: str, hashes: Sequence[int]) -> Trial | None:
        """A page that looks like a shell is rendered, unless several just like it have all gained nothing."""
        [kind] = _traits(self._site(url), [hash(tuple(hashes))])
        return Trial([kind], is_sample=False) if kind.gains or kind.misses < PATIENCE else None

    def consider(self, url: str, hashes: Sequence[int]) -> Choice:
        """`hashes` are those of `Scripts.traits`."""
        site = self._site(url)
        site.pages += 1
        names: list[int | str] = [_folder_of(url), *hashes]
        known = [trait for name in names if (trait := site.traits.get(name))]
        if any(trait.credit for trait in known):
            return Trial(_traits(site, names), is_sample=False)
        is_new = len(known) < len(names) and site.samples < MOST_SAMPLES + site.pages // PAGES_FOR_A_SAMPLE
        if _is_due(site.traits.get(names[0])) or site.samples < FIRST_SAMPLES or is_new:
            site.samples += 1
            return Trial(_traits(site, names), is_sample=True)
        samples = {sample for trait in known for sample in trait.samples}
        return Deferral(known, samples) if samples else None

    def _site(self, url: str) -> _Site:
        if (site := self._sites.get(origin := origin_of(url))) is None:
            site = self._sites[origin] = _Site()
        return site


def _folder_of(url: str) -> str:
    found = _FOLDER.match(path_of(url))
    return _NUMBERS.sub("0", found[1] or "") if found else ""


def _is_due(folder: _Trait | None) -> bool:
    if folder is None:
        return False
    folder.pages += 1
    if due := folder.pages >= folder.next_look:
        folder.next_look += min(8 * folder.pages, LONGEST_GAP)
    return due


def _traits(site: _Site, names: list[int | str]) -> list[_Trait]:
    if len(site.traits) > MOST_TRAITS:  # those that were met once go first
        ranked = sorted(site.traits.items(), key=lambda item: -item[1].gains - item[1].misses - item[1].pages)
        site.traits = dict(ranked[: MOST_TRAITS // 2])
    return [site.traits.setdefault(name, _Trait()) for name in names]
