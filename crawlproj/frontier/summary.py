"""The end of a run: why it ended, where the crawl stands, and what to type next."""

import shlex
from dataclasses import dataclass

from crawlproj.runtime.terminal import count, moment, printable, table
from crawlproj.store.crawling.depths import remeasure
from crawlproj.store.crawling.revisits import next_due
from crawlproj.store.crawling.runs import end_run, has_succeeded
from crawlproj.store.database import Database
from crawlproj.store.queries import status

COMPLETE, SET_ASIDE, FAILED = "complete", "only sites that are set aside were left", "failed"
ENDINGS = {
    "shutdown": "interrupted",
    "closespider_pagecount": "reached its page budget",
    "closespider_itemcount": "reached its item budget",
    "closespider_timeout": "reached its time limit",
    "closespider_errorcount": "reached its limit of errors",
}


@dataclass(frozen=True)
class Summary:
    text: str
    failure: str | None = None


def close_run(database: Database, crawl_id: int, name: str, reason: str, days: float) -> Summary:
    """Record the run's end, and describe it. `reason` is Scrapy's."""
    counts, this_run = status.counts(database, crawl_id), status.fetched_in_run(database, crawl_id)
    if not counts.pending and reason != FAILED:
        ending = COMPLETE
        remeasure(database, crawl_id)
    else:
        ending = SET_ASIDE if reason == "finished" else ENDINGS.get(reason, reason)
    troubles = status.seed_troubles(database, crawl_id)
    away = [seed.url for seed in troubles if seed.outcome == "scope"]
    if reason == "finished" and not away and not has_succeeded(database, crawl_id):
        end_run(database, crawl_id, "no seed could be fetched")
        why = f"{troubles[0].url}: {troubles[0].why}" if troubles else "none led to a page"
        return Summary("", f"No seed could be fetched ({why}): check the seeds and the network, then try again.")
    end_run(database, crawl_id, ending)

    lines = [f"The crawl {name} is complete." if ending == COMPLETE else f"The crawl {name} stopped: {ending}."]
    if ending == COMPLETE and not this_run and (due := next_due(database, crawl_id, days)):
        lines.append(f"Nothing was due. The next page is due on {moment(due)}; -s REVISIT_DAYS=0 asks for all now.")
    lines.append(
        f"{count(this_run, 'page')} fetched in this run, {counts.pages:,} in all, "
        f"{counts.errors:,} with errors; {count(counts.pending, 'URL')} pending, "
        f"{sum(counts.skipped.values()):,} skipped."
    )
    lines += [f"A seed redirects to {url}, outside the scope: add its domain to -a domains= to go on." for url in away]
    lines += [f"The seed {s.url} gave nothing: {s.why}." for s in troubles if s.outcome not in ("scope", "pending")]
    lines += [f"{site.origin} is set aside: {site.why}." for site in status.sites_set_aside(database, crawl_id)]
    if counts.pending:
        lines.append("Run the same command to carry on.")
    quoted = shlex.quote(name)
    steps = [
        (f"crawlproj status {quoted}", "what was fetched and skipped"),
        (f"crawlproj export {quoted} links -o links.csv", "the graph as a file"),
    ]
    return Summary("\n".join([*map(printable, lines), "Next:", table(steps, "  ")]))
