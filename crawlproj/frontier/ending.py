"""The end of a run: why it ended, and where the crawl stands."""

from dataclasses import dataclass
from datetime import datetime

from crawlproj.analysis.coverage import Gap, gaps
from crawlproj.store.crawling.bare_seeds import stored_seeds, undecided
from crawlproj.store.crawling.depths import remeasure
from crawlproj.store.crawling.revisits import next_due
from crawlproj.store.crawling.runs import has_succeeded, store_ending
from crawlproj.store.crawling.site_wide import mark_site_wide
from crawlproj.store.database import Database
from crawlproj.store.queries import status

COMPLETE, SET_ASIDE, FAILED = "complete", "only sites that are set aside were left", "failed"
NO_SEED = "no seed could be fetched"
ENDINGS = {
    "finished": SET_ASIDE,
    "shutdown": "interrupted",
    "steered": "stopped with steer",
    "closespider_pagecount": "reached its page budget",
    "closespider_itemcount": "reached its item budget",
    "closespider_timeout": "reached its time limit",
    "closespider_errorcount": "reached its limit of errors",
}


@dataclass(frozen=True)
class RunResult:
    name: str
    ending: str
    counts: status.Counts
    fetched: int  # pages in this run
    seed_troubles: list[status.SeedTrouble]
    gaps: list[Gap]
    next_due: datetime | None  # if nothing was due in this run


def end_run(database: Database, crawl_id: int, name: str, reason: str, days: float, failure: str | None) -> RunResult:
    """Store how the run ended. `reason` is Scrapy's."""
    counts, fetched = status.counts(database, crawl_id), status.fetched_in_run(database, crawl_id)
    ending = ENDINGS.get(reason, reason)
    if not counts.pending and reason != FAILED and not undecided(*stored_seeds(database, crawl_id)):
        ending = COMPLETE
        remeasure(database, crawl_id)
    mark_site_wide(database, crawl_id)
    seeds = status.seed_troubles(database, crawl_id)
    moved = any(seed.outcome == "scope" for seed in seeds)
    if reason == "finished" and not moved and not has_succeeded(database, crawl_id):
        ending = NO_SEED
    store_ending(database, crawl_id, ending, failure)
    due = next_due(database, crawl_id, days) if ending == COMPLETE and not fetched else None
    return RunResult(name, ending, counts, fetched, seeds, gaps(database, crawl_id, counts), due)
