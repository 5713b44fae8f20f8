"""What a crawl for children found, for its report."""

from typing import NamedTuple

from crawlproj.store.database import Database
from crawlproj.store.encoding import ASSET, TAG_BITS, TAG_NUMBERS
from crawlproj.store.search.visibility import servable

ROWS = 100
SAMPLE = 20_000
_UNFIT = "('offensive', 'unsuitable')"

# Directories often link to addresses that have moved, so a link to a redirect counts for the kept page behind it.
_HUBS = f"""
    with recursive aliases (id, page, site) as (
        select p.id, p.id, u.site_id from store.pages p join store.urls u using (id)
        where p.crawl_id = %(crawl)s and p.verdict = 'kept'
        union
        select l.id, w.page, w.site from aliases w join store.links l on l.targets[1] = w.id
        where l.crawl_id = %(crawl)s and l.marks[1] & {TAG_BITS} = {TAG_NUMBERS["redirect"]}
    ), hubs as (
        select l.id, count(distinct w.page) as pages, count(distinct w.site) as sites
        from store.links l cross join unnest(l.targets, l.marks) k (target, mark) join aliases w on w.id = k.target
        where l.crawl_id = %(crawl)s and k.mark & {TAG_BITS} <> {TAG_NUMBERS["redirect"]} and k.mark & {ASSET} = 0
        group by l.id
    )
    select u.url, p.title, p.verdict, h.pages, h.sites
    from hubs h join store.urls u using (id) join store.pages p using (id)
    where coalesce(p.verdict, '') not in {_UNFIT}
    order by h.sites desc, h.pages desc, u.url limit {ROWS}"""
_UNFIT_URLS = f"""
    with recursive unfit (id, verdict) as (
        select id, verdict from store.pages where crawl_id = %(crawl)s and verdict in {_UNFIT}
        union
        select l.id, w.verdict from unfit w join store.links l on l.targets[1] = w.id
        where l.crawl_id = %(crawl)s and l.marks[1] & {TAG_BITS} = {TAG_NUMBERS["redirect"]}
    )
    select u.url, w.verdict from unfit w join store.urls u using (id)
    union all
    select url, 'maybe unsuitable' from store.urls where crawl_id = %(crawl)s and outcome = 'unsuitable' """


class VerdictCount(NamedTuple):
    """How many pages share a verdict, a grade and a depth."""

    verdict: str
    grade: int | None  # rounded up
    depth: int | None
    pages: int


class Scores(NamedTuple):
    """A page's grade, and its scores by the three formulas."""

    grade: float
    dale_chall: float
    harris_jacobson: float
    fry: float


class Hub(NamedTuple):
    url: str
    title: str | None
    verdict: str | None
    pages: int  # kept pages that it links to
    sites: int  # that those are on


class KeptPage(NamedTuple):
    url: str
    title: str | None
    grade: float | None
    depth: int | None


class UnratedPage(NamedTuple):
    url: str
    title: str | None
    mime: str | None
    depth: int | None


def verdict_counts(database: Database, crawl_id: int) -> list[VerdictCount]:
    return database.fetch(
        VerdictCount,
        """select p.verdict, ceil(p.grade)::integer as grade, u.depth, count(*) as pages
        from store.pages p join store.urls u using (id) where p.crawl_id = %s and p.verdict is not null
        group by 1, 2, 3""",
        [crawl_id],
    )


def graded_sample(database: Database, crawl_id: int) -> list[Scores]:
    """Return the scores of a sample of pages. Ids are hashes, so the lowest are a fair sample."""
    return database.fetch(
        Scores,
        """select grade, dale_chall, harris_jacobson, fry from store.pages
        where crawl_id = %s and (grade, dale_chall, harris_jacobson, fry) is not null order by id limit %s""",
        [crawl_id, SAMPLE],
    )


def best_hubs(database: Database, crawl_id: int) -> list[Hub]:
    """Return the pages that link to kept pages on the most sites."""
    return database.fetch(Hub, _HUBS, {"crawl": crawl_id})


def kept_pages(database: Database, crawl_id: int) -> list[KeptPage]:
    """Return the easiest of the kept pages that may be listed."""
    return database.fetch(
        KeptPage,
        f"""select u.url, p.title, p.grade, u.depth from store.pages p join store.urls u using (id)
        where p.crawl_id = %s and p.verdict = 'kept' and {servable("p")} order by p.grade, u.url limit %s""",
        [crawl_id, ROWS],
    )


def unfit_urls(database: Database, crawl_id: int) -> dict[str, str]:
    """Return the verdict of each page that is not for children, and of what redirects there or only they link to."""
    return dict(database.rows(_UNFIT_URLS, {"crawl": crawl_id}))


def unrated_pages(database: Database, crawl_id: int) -> list[UnratedPage]:
    return database.fetch(
        UnratedPage,
        """select u.url, p.title, p.mime, u.depth from store.pages p join store.urls u using (id)
        where p.crawl_id = %s and p.verdict = 'unrated' order by u.depth, u.url limit %s""",
        [crawl_id, ROWS],
    )
