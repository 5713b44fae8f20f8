"""Methods side by side: one warm-up, and from the state that it leaves, the same budget for each."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from crawlproj.focus.clues import Sight
from crawlproj.focus.method import Method
from crawlproj.focus.trial import Trial

type Look = Callable[[str, int], Awaitable[Sight | None]]  # given a URL and its depth; None if it may not be fetched


@dataclass
class Comparison:
    """Holds what has been fetched so far, so one that is cut short still has results."""

    warm_up: int  # pages, besides the seeds
    budget: int  # pages for each method. A redirect is not one.
    opening: list[Sight] = field(default_factory=list)
    runs: dict[str, list[Sight]] = field(default_factory=dict)

    async def run(self, seeds: Sequence[str], first: Method, methods: Mapping[str, Method], look: Look) -> None:
        await _crawl(Trial(first, seeds), self.warm_up, look, self.opening)
        async with asyncio.TaskGroup() as group:
            for name, method in methods.items():
                trial = Trial(method, seeds)
                for sight in self.opening:
                    trial.see(sight)
                    await asyncio.sleep(0)
                group.create_task(_crawl(trial, self.budget, look, self.runs.setdefault(name, [])))

    def pages(self, name: str) -> list[Sight]:
        return [sight for sight in self.runs[name] if not sight.redirect]

    def harvest(self, name: str, finds: Collection[str]) -> list[float]:
        """Return the share of finds among a method's pages, after each of them."""
        found = accumulate(sight.url in finds for sight in self.pages(name))
        return [count / pages for pages, count in enumerate(found, 1)]

    def recall(self, name: str, targets: Sequence[str]) -> float | None:
        """Return the share of the targets that a method reached, of those that the warm-up left.

        A target that is a site's home page stands for the site, and any page of it will do.
        """
        left = set(map(_place, targets)) - _places(self.opening)
        return len(left & _places(self.runs[name])) / len(left) if left else None


async def _crawl(trial: Trial, budget: int, look: Look, sights: list[Sight]) -> None:
    while (url := trial.choose()) and (budget or not trial.depths[url]):
        if sight := await look(url, trial.depths[url]):
            trial.see(sight)
            sights.append(sight)
            budget -= bool(trial.depths[url] and not sight.redirect)
        else:
            trial.refuse(url)
        await asyncio.sleep(0)


def _place(url: str) -> str:
    return url.partition("://")[2].removeprefix("www.")


def _places(sights: Sequence[Sight]) -> set[str]:
    places = {_place(sight.url) for sight in sights}
    return places | {place.partition("/")[0] + "/" for place in places}
