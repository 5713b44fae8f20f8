"""What a reader may look for on the map, and not find."""

from datetime import datetime
from typing import NamedTuple

from crawlproj.store.analysis.names import AnalysisKey
from crawlproj.store.database import Database

_NODES = """
    select url, title, case when community is not null then 'crowded out' when in_degree = 0 then 'uncited'
        when length(url) > nullif(%(longest)s, 0) then 'long' else 'alone' end
    from store.ranks where (crawl_id, analysis) = %(key)s and node not in (select unnest(%(shown)s::integer[]))
    order by pagerank desc, node limit %(most)s"""
_OTHERS = """
    select u.url, p.title, case when c.url is not null then 'copy' when p.status / 100 = 3 then 'redirect'
        when p.placeholder is not null then 'placeholder' when p.status >= 400 or p.status is null then 'error'
        else 'cut' end
    from store.pages_at(%(crawl)s, %(moment)s) p join store.urls u using (id)
    left join store.copies c on (c.crawl_id, c.analysis) = %(key)s and c.url = u.url
    where not exists (select from store.ranks r where (r.crawl_id, r.analysis) = %(key)s and r.id = p.id)
    order by u.depth, u.url limit %(most)s"""


class Unmapped(NamedTuple):
    url: str
    title: str | None
    reason: str


def unmapped_nodes(database: Database, key: AnalysisKey, shown: list[int], longest: int, most: int) -> list[Unmapped]:
    """Return nodes other than those shown. `longest` is the analysis's limit on a URL's length."""
    return database.fetch(Unmapped, _NODES, {"key": key, "shown": shown, "longest": longest, "most": most})


def pages_without_node(database: Database, key: AnalysisKey, moment: datetime, most: int) -> list[Unmapped]:
    return database.fetch(Unmapped, _OTHERS, {"key": key, "crawl": key.crawl_id, "moment": moment, "most": most})
