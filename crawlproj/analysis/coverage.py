"""What a crawl could not see, and the cure for each. The summary, `status` and the report all print this one list."""

from dataclasses import dataclass, field, replace

from crawlproj.runtime.terminal import count
from crawlproj.store.database import Database
from crawlproj.store.queries import coverage
from crawlproj.store.queries.status import Counts

# Reasons for skipping a URL that leave part of the scope unseen, each with what follows "3 URLs" and its cure.
LIMITS = {
    "depth": ("beyond the depth limit", "raise DEPTH_LIMIT"),
    "budget": ("beyond a host's budget", "raise HOST_PAGE_BUDGET"),
    "trap": ("cut off as a trap", "raise TRAP_CREDIT if the site is honest"),
    "redirects": ("behind too many redirects", "raise REDIRECT_MAX_TIMES"),
    "length": ("too long to fetch", "raise URLLENGTH_LIMIT"),
    "blocked": ("blocked with steer", "nothing is needed, unless you undo a block with --unblock"),
    "logout": ("that may log out", "nothing is needed, unless one is an ordinary page"),
    "lost": ("whose request could not be stored", "start afresh, and let the crawl run to its end"),
}
SITE_CURE = "run the same command later, or add -s ACCEPT_SITES=HOST if a site has changed for good"
UNREAD_CURE = "raise DOWNLOAD_MAXSIZE or LINK_LIMIT if one was the cause, and add -s RETRY_ERRORS=True"
BROWSER_CURE = "add -s RETRY_ERRORS=True, with -s RENDER=auto or, if that has no browser, -s RENDER_CHROMIUM=chromium"
SCRIPT_CURE = "add -s RETRY_ERRORS=True later, and -s RENDER_CHROMIUM=chromium if a script failed"


@dataclass(frozen=True)
class Gap:
    kind: str
    count: int
    what: str  # such as "3 sites in trouble"
    cure: str
    examples: dict[str, str] = field(default_factory=dict)  # sites or URLs, each with its problem


def gaps(database: Database, crawl_id: int, counts: Counts) -> list[Gap]:
    found = [
        _gap("sites", coverage.troubled_sites(database, crawl_id), "site", "in trouble", SITE_CURE),
        _gap(
            "sitemaps",
            coverage.failed_sitemaps(database, crawl_id),
            "sitemap",
            "that failed",
            "run the same command later",
        ),
        _gap(
            "pages",
            coverage.failed_pages(database, crawl_id),
            "page",
            "that failed",
            "add -s RETRY_ERRORS=True, or wait a day",
        ),
        _gap("unread", coverage.unread_pages(database, crawl_id), "file", "that could not be read whole", UNREAD_CURE),
        *_script_gaps(database, crawl_id),
    ]
    for reason, (what, cure) in LIMITS.items():
        if urls := counts.skipped.get(reason):
            found.append(Gap(reason, urls, f"{count(urls, 'URL')} {what}", cure))
    return [gap for gap in found if gap]


def _script_gaps(database: Database, crawl_id: int) -> list[Gap | None]:
    needing, untried = (coverage.sites_without_browser(database, crawl_id, surely) for surely in (True, False))
    unsure = _gap("untried scripts", untried, "site", "whose scripts may or may not add links", BROWSER_CURE)
    pages = coverage.badly_rendered_pages(database, crawl_id)
    return [
        _gap("browser", needing, "site", "in need of a browser", BROWSER_CURE),
        unsure and replace(unsure, examples={}),
        _gap("scripts", pages, "page", "whose scripts could not do all their work", SCRIPT_CURE),
    ]


def _gap(kind: str, examples: list[coverage.Example], noun: str, what: str, cure: str) -> Gap | None:
    if not examples:
        return None
    total = examples[0].total
    return Gap(kind, total, f"{count(total, noun)} {what}", cure, {row.name: row.why for row in examples})
