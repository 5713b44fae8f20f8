"""What a crawl has asked of each host, and what is left to ask."""

from datetime import datetime
from difflib import get_close_matches
from typing import NamedTuple

from crawlproj.errors import UserError
from crawlproj.parsing.blocklist import Blocklist
from crawlproj.store.crawling.commit import LATEST
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.steering import Change, changes_of

# The `strpos` is there for speed.
ON_HOST = "u.crawl_id = %(crawl)s and strpos(u.url, %(host)s) > 0 and store.host_of(u.url) = %(host)s"
_HOSTS = """
    with sites as (
        select * from store.sites
        where crawl_id = %(crawl)s and (%(host)s::text is null or store.host_of(origin) = %(host)s)
    ), errors as (
        select u.site_id as id, count(*) from store.pages p join store.urls u using (id)
        where p.crawl_id = %(crawl)s and (p.error is not null or p.status >= 400) group by 1
    ), pending as (
        select site_id as id, count(*) from store.urls where crawl_id = %(crawl)s and outcome = 'pending' group by 1
    )
    select store.host_of(s.origin), sum(s.pages)::bigint, coalesce(sum(n.count), 0)::bigint,
        coalesce(sum(e.count), 0)::bigint, sum(s.requests)::bigint,
        coalesce(sum(s.seconds) / nullif(sum(s.requests), 0), 0), coalesce(max(r.crawl_delay), 0),
        greatest(max(s.requested_at), max(r.fetched_at)), max(s.trouble)
    from sites s left join pending n using (id) left join errors e using (id) left join store.robots r using (id)
    group by 1"""
_PAGE = "u.url, p.fetched_at, coalesce(p.error, p.status::text), p.size, p.visits, p.first_fetched_at"
_LATEST = f"""
    select {_PAGE} from store.pages p join store.urls u using (id)
    where p.id = any(array(select unnest(latest) from store.paces where crawl_id = %s))
    order by p.fetched_at desc limit {LATEST}"""
_FETCHES = f"""
    select *, count(*) over () from (
        select {_PAGE} from store.urls u join store.pages p using (id) where {ON_HOST}
        union all
        select u.url, m.fetched_at, coalesce(m.error, 'sitemap'), null, null, null
        from store.sitemaps m join store.urls u using (id) where m.crawl_id = %(crawl)s and {ON_HOST}
        union all
        select s.origin || '/robots.txt', r.fetched_at, 'robots.txt', null, null, null
        from store.sites s join store.robots r using (id)
        where s.crawl_id = %(crawl)s and store.host_of(s.origin) = %(host)s
    ) fetches order by fetched_at desc, url limit %(most)s offset %(start)s"""


class HostRow(NamedTuple):
    host: str
    pages: int
    pending: int
    errors: int
    requests: int  # for pages and sitemaps, retries and revisits included
    response_seconds: float  # on average
    crawl_delay: float
    requested_at: datetime | None
    trouble: str | None


class Fetch(NamedTuple):
    """The last visit to a URL."""

    url: str
    fetched_at: datetime
    answer: str | None  # a status, or an error
    size: int | None
    visits: int | None  # counted for pages alone
    first_fetched_at: datetime | None
    total: int = 0  # of the host's URLs that were fetched


def host_rows(database: Database, crawl_id: int, host: str | None = None) -> list[HostRow]:
    return database.fetch(HostRow, _HOSTS, {"crawl": crawl_id, "host": host})


def known_hosts(database: Database, crawl_id: int) -> set[str]:
    return set(database.column("select store.host_of(origin) from store.sites where crawl_id = %s", [crawl_id]))


def require_host(database: Database, crawl: Crawl, host: str) -> None:
    """Refuse a host that none of the crawl's URLs has."""
    if not database.run(f"select from store.urls u where {ON_HOST} limit 1", {"crawl": crawl.id, "host": host}):
        close = get_close_matches(host, known_hosts(database, crawl.id), 3)
        cure = f"the nearest it has: {', '.join(close)}" if close else "`crawlproj status --hosts` lists those it has"
        raise UserError(f"The crawl {crawl.name!r} holds nothing of {host} ({cure}).")


def changes_shaping(database: Database, crawl: Crawl) -> list[Change]:
    """Return the crawl's own changes, and those blocks for all crawls that touch a host which it knows of."""
    changes = changes_of(database, crawl.id)
    if not any(change.for_all for change in changes):
        return changes
    query = "select distinct store.host_of(url) from store.urls where crawl_id = %s and outcome = 'blocked'"
    hosts = known_hosts(database, crawl.id).union(database.column(query, [crawl.id]))
    everywhere = Blocklist(block for change in changes if change.for_all for block in change.subjects)
    touching = {block for host in hosts for block in everywhere.touching(host)}
    narrowed = (c._replace(subjects=[s for s in c.subjects if s in touching]) if c.for_all else c for c in changes)
    return [change for change in narrowed if change.subjects or not change.for_all]


def latest_fetches(database: Database, crawl_id: int) -> list[Fetch]:
    """Return the last few pages of the last run, newest first."""
    return database.fetch(Fetch, _LATEST, [crawl_id])


def fetches_from(database: Database, crawl_id: int, host: str, most: int | None = None, start: int = 0) -> list[Fetch]:
    """Return the pages, sitemaps and robots.txt files that were fetched from a host, newest first."""
    return database.fetch(Fetch, _FETCHES, {"crawl": crawl_id, "host": host, "most": most, "start": start})


def held_back(database: Database, _: int) -> dict[str, float]:
    """Return the seconds for which each host is still to be left alone, such as by its Retry-After."""
    query = """select substr(name, 6), extract(epoch from until - now())::float from store.pauses
        where name like 'host %' and until > now()"""
    return dict(database.rows(query))
