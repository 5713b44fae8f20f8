"""A crawl's pages and links at one moment, read into arrays. A crawl that is running goes on undisturbed."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crawlproj.errors import UserError
from crawlproj.items import ORPHAN_DEPTH
from crawlproj.store import bulk
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import NAMED
from crawlproj.store.queries.tables import open_table

ANCHORED_PAGES = 150_000  # a larger crawl's keywords come from the anchors of about this many, evenly spread
PAGE_TYPES = {"id": pa.int64(), "url": pa.string(), "title": pa.string(), "status": pa.int16(), "mime": pa.string()}
PAGE_TYPES |= {"size": pa.int64(), "error": pa.string(), "depth": pa.int32()}
_PAGES = f"""
    select u.id, u.url, p.title, p.status, p.mime, p.size, p.error, case when u.depth < {ORPHAN_DEPTH} then u.depth end
    from store.pages_at(%(crawl)s, %(moment)s) p join store.urls u on u.id = p.id where u.crawl_id = %(crawl)s
    union all
    select id, url, null, null, null, null, null, null from store.urls
    where crawl_id = %(crawl)s and outcome = '{NAMED}'"""
_CHANGED = "select source from store.link_changes where crawl_id = %(crawl)s and changed_at > %(moment)s"
_UNCHANGED_LINKS = f"""
    select id, targets, marks, anchors from store.links l
    where crawl_id = %(crawl)s and not exists ({_CHANGED} and source = l.id)"""
_EARLIER_LINKS = f"""
    select source, array_agg(target), array_agg(mark), string_agg(anchor, E'\\n')
    from store.links_at(%(crawl)s, %(moment)s) where source in ({_CHANGED}) group by source"""


@dataclass
class Snapshot:
    """A link's ends are row numbers of `pages`. Links to URLs that were never requested are left out."""

    read_at: datetime
    pages: pa.Table  # PAGE_TYPES, in the order of the URLs, which keeps a site's pages together in memory
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    marks: NDArray[np.uint8]
    anchors: pa.Table  # target, anchor: a sample, in a large crawl
    suspects: pa.Table  # source, target, anchor: every link to a page that failed or redirects


def read_snapshot(
    database: Database, crawl: Crawl, as_of: datetime | None, progress: Callable[[float], None]
) -> Snapshot:
    parameters = {"crawl": crawl.id, "moment": as_of or "infinity"}
    with database.transaction():
        database.run("set transaction isolation level repeatable read, read only")
        now = database.value("select now()")
        pages = bulk.read_table(database, _PAGES, parameters, pa.schema(PAGE_TYPES))
        links = _Links(pages := pages.take(_order(pages["url"])), progress)
        bulk.read_columns(database, _UNCHANGED_LINKS, parameters, links.take)
        if database.value(f"select exists ({_CHANGED})", parameters):
            bulk.read_columns(database, _EARLIER_LINKS, parameters, links.take)
    sources, targets, marks = map(_joined, (links.sources, links.targets, links.marks))
    return Snapshot(now, pages, sources, targets, marks, *map(pa.concat_tables, (links.anchors, links.suspects)))


def _order(urls: pa.ChunkedArray) -> pa.Array:
    """Return the rows in the order of their URLs. An edge list's labels that are whole numbers go by value."""
    digits = pc.if_else(pc.ascii_is_decimal(urls), pc.binary_length(urls), 0)
    return pc.sort_indices(pa.table({"digits": digits, "url": urls}), [("digits", "ascending"), ("url", "ascending")])


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    whole = np.concatenate(parts)
    parts.clear()
    return whole


class _Links:
    """Collects batches of links, and turns the ids of their ends into row numbers of `pages`."""

    def __init__(self, pages: pa.Table, progress: Callable[[float], None]) -> None:
        self._ids, self._progress, self._rows = pages["id"].combine_chunks(), progress, 0
        self._is_suspect = pc.or_(
            pc.greater_equal(pages["status"].fill_null(0), 300), pages["error"].is_valid()
        ).to_numpy()
        self._stride = 1 + len(pages) // ANCHORED_PAGES
        self.sources: list[NDArray[Any]] = []
        self.targets: list[NDArray[Any]] = []
        self.marks: list[NDArray[Any]] = []
        self.anchors: list[pa.Table] = []
        self.suspects: list[pa.Table] = []
        self.take([], [], [], [])  # gives the types, should there be no link

    def take(self, ids: list[bytes], target_lists: list[bytes], mark_lists: list[bytes], texts: list[bytes]) -> None:
        lengths, hashes = bulk.lists(target_lists, 8)
        rows = pc.index_in(np.concatenate([bulk.numbers(ids, 8), hashes]), self._ids).fill_null(-1).to_numpy()
        sources, targets = np.repeat(rows[: len(ids)], lengths), rows[len(ids) :]
        kept = np.flatnonzero((sources >= 0) & (targets >= 0))
        self.sources.append(sources := sources[kept])
        self.targets.append(targets := targets[kept])
        self.marks.append(bulk.lists(mark_lists, 2)[1].astype(np.uint8)[kept])
        # A list without anchors, as of an edge list, is one empty line and not one for each link.
        texts = [text or b"\n" * (n - 1) for text, n in zip(texts, lengths.tolist(), strict=True) if n]
        anchors = pc.split_pattern(pa.array(texts, pa.binary()), "\n").flatten().view(pa.string())
        sampled = (sources % self._stride == 0) & (pc.binary_length(anchors).to_numpy()[kept] > 0)
        self.anchors.append(pa.table({"target": targets[sampled], "anchor": anchors.take(kept[sampled])}))
        suspect = self._is_suspect[targets]
        self.suspects.append(
            pa.table({"source": sources[suspect], "target": targets[suspect], "anchor": anchors.take(kept[suspect])})
        )
        self._rows += len(ids)
        self._progress(self._rows / max(1, len(self._ids)))


def before_first_change(database: Database, crawl: Crawl) -> datetime | None:
    """Return the last moment at which the crawl stood as its first visit left it, if a later one changed it."""
    moment: datetime | None = database.value(
        """select least((select min(changed_at) from store.link_changes where crawl_id = %(crawl)s),
            (select min(changed_at) from store.page_changes where crawl_id = %(crawl)s)) - interval '1 microsecond'""",
        {"crawl": crawl.id},
    )
    return moment


def has_relevance(database: Database, crawl: Crawl) -> bool:
    return bool(
        database.value("select true from store.pages where crawl_id = %s and relevance > 0 limit 1", [crawl.id])
    )


def read_scores(database: Database, crawl: Crawl, column: str) -> pa.Table:
    """Return the url and score of each page that has a value in that column of `pages`."""
    table = open_table(database, crawl, "pages")
    numeric = [name for name, kind in table.columns.items() if kind in ("int", "float")]
    if column not in numeric:
        raise UserError(f"The score {column!r} is neither a file nor a column: use one of {', '.join(numeric)}.")
    query = f'select url, "{column}" from ({table.query}) t where "{column}" is not null'
    return bulk.read_table(database, query, None, pa.schema({"url": pa.string(), "score": pa.float64()}))


def stop_words(database: Database, words: list[str]) -> list[str]:
    """Return those of the words that are in PostgreSQL's list for English."""
    query = "select word from unnest(%s::text[]) word where ts_lexize('english_stem', word) = '{}'"
    return database.column(query, [words])
