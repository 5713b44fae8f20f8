"""What is shown of the documents that a search found."""

from typing import NamedTuple

from crawlproj.store.database import Database
from crawlproj.store.search.documents import REDIRECTS
from crawlproj.store.search.visibility import permits, says, snippet_limit, visible

_PERMITTED = permits("sp", "l.marks[array_position(l.targets, d.via)]", "p")
# A page may have changed since it was indexed, so its directives are read again.
_DETAILS = f"""
    select u.id, u.url, coalesce(p.title, d.label), p.mime, p.size, p.grade, p.verdict, p.relevance, p.file, s.url,
        (d.no_click or {says("p", "noimageclick")} or {says("sp", "noimageclick")}) and p.mime like 'image/%%',
        {says("p", "noarchive")} or {says("sp", "noarchive")}, t.text, {snippet_limit("p")}
    from search.documents d
    join store.urls u using (id) left join store.pages p using (id) left join store.texts t using (id)
    left join store.urls s on s.id = d.source left join store.pages sp on sp.id = d.source
    left join store.links l on l.id = d.source
    where d.crawl_id = %s and d.id = any(%s::bigint[]) and {visible("u", "p", _PERMITTED)}"""
_NAMES = """
    select id, coalesce(p.title, d.label, ''), u.url
    from search.documents d join store.urls u using (id) left join store.pages p using (id)
    where id = any(%s::bigint[])"""
_ENDS = f"""
    with recursive chain (id) as (
        select unnest(%s::bigint[]) union select targets[1] from chain join store.links using (id) where {REDIRECTS}
    )
    select u.outcome, p.status, d.number
    from chain join store.urls u using (id) left join store.pages p using (id) left join search.documents d using (id)
    where not exists (select from store.links l where l.id = chain.id and {REDIRECTS})
    order by d.number, p.status"""


class MatchDetails(NamedTuple):
    id: int
    url: str
    title: str | None  # a file's is its alt text or caption
    mime: str | None
    size: int | None
    grade: float | None
    verdict: str | None
    relevance: float | None
    file: str | None  # under FILES_STORE
    source: str | None  # the page that shows a file
    no_click: bool | None  # it is an image, and it or a page that shows it says NOIMAGECLICK
    no_copy: bool  # it or its source says NOARCHIVE
    text: str | None
    snippet_limit: int | None  # characters

    @property
    def has_copy(self) -> bool:
        """Whether its collected file may be shown."""
        return bool(self.file) and not self.no_copy

    @property
    def opens(self) -> bool:
        """Whether that copy may also be opened by itself."""
        return self.has_copy and not self.no_click


class Names(NamedTuple):
    id: int
    title: str
    url: str


class UrlEnd(NamedTuple):
    """The URL to which another leads, through any redirects."""

    outcome: str
    status: int | None
    number: int | None  # of its document


def match_details(database: Database, crawl_id: int, ids: list[int]) -> dict[int, MatchDetails]:
    """Return what is shown of each document, by id, without those that may no longer be shown."""
    return {row.id: row for row in database.fetch(MatchDetails, _DETAILS, [crawl_id, ids])}


def match_names(database: Database, ids: list[int]) -> dict[int, Names]:
    return {row.id: row for row in database.fetch(Names, _NAMES, [ids])}


def url_end(database: Database, ids: list[int]) -> UrlEnd | None:
    """Return the end of one of the URLs: that which is a document, if any is."""
    return database.fetch_one(UrlEnd, _ENDS, [ids])
