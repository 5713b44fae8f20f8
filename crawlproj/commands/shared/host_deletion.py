"""`delete --host`: say what will go, block the host, remove it, and say what is left."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from crawlproj.errors import UserError, one_line
from crawlproj.parsing.blocklist import host_in_url
from crawlproj.runtime.terminal import count, printable
from crawlproj.store.analysis.names import stored_analyses
from crawlproj.store.crawling.blocked import apply_blocks
from crawlproj.store.crawls import Crawl, get_crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import ARCHIVES, EDGE_LIST
from crawlproj.store.host_deletion import Holdings, delete_host, holdings, is_worked_on, other_crawls_holding
from crawlproj.store.queries.hosts import known_hosts
from crawlproj.store.setups import stored_setup
from crawlproj.store.steering import Action, Change, record_change, steering_of

OBEYED_SECONDS = 3.0  # within which every worker learns of a block


def plan(database: Database, crawl: Crawl, host: str) -> str:
    held = holdings(database, crawl, host)
    items = [
        f"{count(held.pages, 'page')}, with {count(held.links, 'link')} and {count(held.texts, 'text')}",
        f"{count(held.changes, 'earlier state')} of those pages and links",
        count(len(held.own_files), "collected file"),
        "its robots.txt and sitemaps, and what a focused crawl learnt from its pages",
        "the search index, which the next search builds again",
    ]
    if names := [analysis.name or "the unnamed one" for analysis in stored_analyses(database, crawl)]:
        items.append(f"every stored analysis ({', '.join(names)}), since each depends on those links")
    lines = [f"From the crawl {crawl.name}, deleting {host} removes:", *(f"  {item}" for item in items)]
    lines += ["The host will be blocked, so that the crawl does not fetch it again."] * _fetches(crawl)
    return "\n".join(map(printable, lines))


def confirm() -> None:
    """Ask only where someone can answer."""
    if sys.stdin.isatty():
        print("This cannot be undone. Delete? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise UserError("Nothing was deleted.")


def delete(database: Database, crawl: Crawl, host: str, reason: str | None) -> str:
    """Return what to tell the user."""
    left = [] if _block(database, crawl, host, reason) else ["pages that are still on their way: run this again"]
    with database.transaction():
        held = holdings(database, crawl, host)
        delete_host(database, get_crawl(database, crawl.name), host)
        record_change(database, crawl.id, Change(Action.DELETE, [host], reason=reason))
        # Before the commit, since afterwards nothing would say which files were the host's.
        left += _delete_files(crawl, held.own_files)
    left += _left(database, crawl, host, held)
    lines = [f"Deleted {host} from {crawl.name}. Other sites' links to it stay.", "Not removed:"]
    return "\n".join(map(printable, [*lines, *(f"  {item}" for item in left)]))


def _fetches(crawl: Crawl) -> bool:
    return crawl.spider not in (ARCHIVES, EDGE_LIST)


def _block(database: Database, crawl: Crawl, host: str, reason: str | None) -> bool:
    """Block the host, wait until a running crawl has let go of it, and say whether it has."""
    if not _fetches(crawl):
        return True
    if (block := f"{host_in_url(host)}/", False) not in steering_of(database, crawl.id).blocks:
        record_change(database, crawl.id, Change(Action.BLOCK, [block], reason=reason))
    apply_blocks(database, crawl.id)
    timeout = float(stored_setup(database, crawl.id).in_force.get("DOWNLOAD_TIMEOUT") or 60)
    began = time.monotonic()
    while get_crawl(database, crawl.name).running:
        waited = time.monotonic() - began
        if waited > OBEYED_SECONDS and not is_worked_on(database, crawl, host):
            break
        if waited > timeout + 2 * OBEYED_SECONDS:
            return False
        time.sleep(0.2)
    return True


def _delete_files(crawl: Crawl, files: list[str]) -> Iterator[str]:
    """Yield what could not be deleted."""
    folder, absent = Path(crawl.settings.get("FILES_STORE") or ""), []
    for file in files:
        try:
            (folder / file).unlink()
        except FileNotFoundError:
            absent.append(file)
        except OSError as error:
            yield f"{folder / file} ({one_line(error)})"
    if absent:
        yield f"{count(len(absent), 'file')} that {folder} does not have on this machine: {' '.join(absent)}"


def _left(database: Database, crawl: Crawl, host: str, held: Holdings) -> Iterator[str]:
    settings = stored_setup(database, crawl.id).in_force
    if held.warc_files or settings.get("WARC_STORE"):
        among = f", among them {', '.join(sorted(held.warc_files))}" * bool(held.warc_files)
        yield f"its records in the WARC files in {settings.get('WARC_STORE') or 'an earlier WARC_STORE'}{among}"
    if held.archives:
        yield f"its records in the archives {', '.join(sorted(os.fsdecode(bytes(path)) for path in held.archives))}"
    if shared := held.files - len(held.own_files):
        yield f"{count(shared, 'collected file')} that another host or crawl has too"
    if held.changed_files:
        yield f"earlier versions of {count(held.changed_files, 'file')} in FILES_STORE, whose names are not recorded"
    if settings.get("HTTPCACHE_ENABLED"):
        yield "its responses in Scrapy's HTTP cache"
    if held.has_examples:
        yield "any of its pages that you gave as examples of the topic"
    if others := other_crawls_holding(database, crawl, host):
        yield f"its pages in other crawls: {', '.join(others)}"
    if near := sorted(name for name in known_hosts(database, crawl.id) if name.endswith(f".{host}")):
        yield f"the hosts under it: {', '.join(near)}"
    yield "exports, feeds, reports and backups that were made earlier"
