"""Methods side by side: one warm-up, and from the state that it leaves, the same budget for each."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from crawlproj.focus.clues import FetchResult
from crawlproj.focus.method import Method
from crawlproj.focus.simulation import SimulatedCrawl

type Fetch = Callable[
    [str, int], Awaitable[FetchResult | None]
]  # given a URL and its depth; None if it may not be fetched


@dataclass
class Comparison:
    """Holds what has been fetched so far, so one that is cut short still has results."""

    warm_up: int  # pages, besides the seeds
    budget: int  # pages for each method. A redirect is not one.
    warm_up_results: list[FetchResult] = field(default_factory=list)
    runs: dict[str, list[FetchResult]] = field(default_factory=dict)

    async def run(self, seeds: Sequence[str], first: Method, methods: Mapping[str, Method], fetch: Fetch) -> None:
        await _crawl(SimulatedCrawl(first, seeds), self.warm_up, fetch, self.warm_up_results)
        async with asyncio.TaskGroup() as group:
            for name, method in methods.items():
                simulation = SimulatedCrawl(method, seeds)
                for result in self.warm_up_results:
                    simulation.see(result)
                    await asyncio.sleep(0)
                group.create_task(_crawl(simulation, self.budget, fetch, self.runs.setdefault(name, [])))

    def pages(self, name: str) -> list[FetchResult]:
        return [result for result in self.runs[name] if not result.redirect]

    def harvest(self, name: str, wanted: Collection[str]) -> list[float]:
        """Return the share of wanted pages among a method's pages, after each of them."""
        found = accumulate(result.url in wanted for result in self.pages(name))
        return [count / pages for pages, count in enumerate(found, 1)]

    def recall(self, name: str, targets: Sequence[str]) -> float | None:
        """Return the share of the targets that a method reached, of those that the warm-up left.

        A target that is a site's home page stands for the site, and any page of it will do.
        """
        left = set(map(_address, targets)) - _addresses(self.warm_up_results)
        return len(left & _addresses(self.runs[name])) / len(left) if left else None


async def _crawl(simulation: SimulatedCrawl, budget: int, fetch: Fetch, results: list[FetchResult]) -> None:
    while (url := simulation.choose()) and (budget or not simulation.depths[url]):
        if result := await fetch(url, simulation.depths[url]):
            simulation.see(result)
            results.append(result)
            budget -= bool(simulation.depths[url] and not result.redirect)
        else:
            simulation.refuse(url)
        await asyncio.sleep(0)


def _address(url: str) -> str:
    return url.partition("://")[2].removeprefix("www.")


def _addresses(results: Sequence[FetchResult]) -> set[str]:
    addresses = {_address(result.url) for result in results}
    return addresses | {place.partition("/")[0] + "/" for place in addresses}
