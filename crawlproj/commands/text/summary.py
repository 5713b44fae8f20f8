"""What a crawl prints when it ends: where it stands, and what to type next."""

import shlex
from typing import TYPE_CHECKING

from crawlproj.commands.text.coverage import not_seen
from crawlproj.runtime.terminal import count, moment, printable, table

if TYPE_CHECKING:
    from crawlproj.frontier.ending import RunResult


def no_seed(result: RunResult) -> str:
    seeds = result.seed_troubles
    why = f"{seeds[0].url}: {seeds[0].why}" if seeds else "none led to a page"
    return f"No seed could be fetched ({why}): check the seeds and the network, then try again."


def summary(result: RunResult) -> str:
    name, counts, seeds = result.name, result.counts, result.seed_troubles
    if result.ending != "complete":
        lines = [f"The crawl {name} stopped: {result.ending}."]
    else:
        lines = [f"The crawl {name} is complete{', apart from what it could not see' * bool(result.gaps)}."]
    if due := result.next_due:
        lines.append(f"Nothing was due. The next page is due on {moment(due)}; -s REVISIT_DAYS=0 asks for all now.")
    lines.append(
        f"{count(result.fetched, 'page')} fetched in this run, {counts.pages:,} in all, "
        f"{counts.errors:,} with errors; {count(counts.pending, 'URL')} pending, "
        f"{sum(counts.skipped.values()):,} skipped."
    )
    away = [seed.url for seed in seeds if seed.outcome == "scope"]
    lines += [f"A seed redirects to {url}, outside the scope: add its domain to -a domains= to go on." for url in away]
    lines += [f"The seed {s.url} gave nothing: {s.why}." for s in seeds if s.outcome not in ("scope", "pending")]
    lines += not_seen(result.gaps, most_examples=3)
    if counts.pending:
        lines.append("Run the same command to carry on.")
    quoted = shlex.quote(name)
    steps = [
        (f"crawlproj status {quoted}", "what was fetched and skipped"),
        (f"crawlproj export {quoted} links -o links.csv", "the graph as a file"),
    ]
    return "\n".join([*map(printable, lines), "Next:", table(steps, "  ")])
