"""What a crawl has failed to see, with a few examples of each kind."""

from typing import NamedTuple

from crawlproj.items import CHECKED, NO_BROWSER
from crawlproj.store.database import Database

SHOWN = 10
_LACKS_BROWSER = f"starts_with(p.render_problem, '{NO_BROWSER}')"


class Example(NamedTuple):
    name: str  # a site's origin, or a URL
    why: str
    total: int  # of its kind


def troubled_sites(database: Database, crawl_id: int) -> list[Example]:
    query = """select origin, trouble, count(*) over () from store.sites
        where crawl_id = %s and trouble is not null order by pages desc, origin limit %s"""
    return database.fetch(Example, query, [crawl_id, SHOWN])


def failed_sitemaps(database: Database, crawl_id: int) -> list[Example]:
    query = """select u.url, m.error, count(*) over () from store.sitemaps m join store.urls u using (id)
        where m.crawl_id = %s and m.error is not null order by u.url limit %s"""
    return database.fetch(Example, query, [crawl_id, SHOWN])


def failed_pages(database: Database, crawl_id: int) -> list[Example]:
    """Return pages whose last visit failed in a way that may pass, on sites that are otherwise well."""
    query = """select u.url, coalesce(p.error, 'HTTP ' || p.status), count(*) over ()
        from store.pages p join store.urls u using (id) left join store.sites s on s.id = u.site_id
        where p.crawl_id = %s and p.failed and s.trouble is null order by u.depth, u.url limit %s"""
    return database.fetch(Example, query, [crawl_id, SHOWN])


def unread_pages(database: Database, crawl_id: int) -> list[Example]:
    """Return pages, PDFs and feeds that were served, but are damaged or past a limit."""
    query = """select u.url, p.error, count(*) over () from store.pages p join store.urls u using (id)
        where p.crawl_id = %s and p.error is not null and p.status < 300 and p.failed is not true
            and p.role is distinct from %s
        order by u.depth, u.url limit %s"""
    return database.fetch(Example, query, [crawl_id, CHECKED, SHOWN])


def sites_without_browser(database: Database, crawl_id: int, surely: bool) -> list[Example]:
    """Return sites whose scripts were not run: those that surely need them, or else the others."""
    query = f"""select s.origin, min(p.render_problem), count(*) over ()
        from store.pages p join store.urls u using (id) join store.sites s on s.id = u.site_id
        where p.crawl_id = %s and p.render_problem is not null and {_LACKS_BROWSER}
        group by s.origin having bool_or(p.render_reason <> 'sample') = %s order by count(*) desc, 1 limit %s"""
    return database.fetch(Example, query, [crawl_id, surely, SHOWN])


def badly_rendered_pages(database: Database, crawl_id: int) -> list[Example]:
    query = f"""select u.url, p.render_problem, count(*) over () from store.pages p join store.urls u using (id)
        where p.crawl_id = %s and p.render_problem is not null and not {_LACKS_BROWSER}
        order by u.depth, u.url limit %s"""
    return database.fetch(Example, query, [crawl_id, SHOWN])
