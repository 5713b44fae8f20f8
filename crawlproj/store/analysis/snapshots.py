"""A crawl's pages and links at one moment, read into arrays on disk. A crawl that is running goes on undisturbed."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crawlproj.errors import UserError
from crawlproj.graph.disk import TableSpool, on_disk, taken
from crawlproj.graph.numbering import Numbering
from crawlproj.items import ORPHAN_DEPTH
from crawlproj.store import bulk
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.encoding import EDGE_LIST, NAMED
from crawlproj.store.queries.status import counts
from crawlproj.store.search.visibility import withheld

ANCHORED_PAGES = 150_000  # a larger crawl's keywords come from the anchors of about this many, evenly spread
UNFETCHED = "unfetched"  # the role of a URL that has no row in `pages`
MOST_TEXT = 2_000_000_000  # bytes in one column, since Arrow's strings have 32-bit offsets
TOO_LARGE = "export its links, and analyse them in another engine."
_COLUMNS = {  # each with its SQL for a page
    "id": (pa.int64(), "u.id"),
    "url": (pa.string(), "u.url"),
    "role": (pa.string(), "p.role"),
    "title": (pa.string(), "p.title"),
    "status": (pa.int16(), "p.status"),
    "mime": (pa.string(), "p.mime"),
    "size": (pa.int64(), "p.size"),
    "error": (pa.string(), "p.error"),
    "depth": (pa.int32(), f"case when u.depth < {ORPHAN_DEPTH} then u.depth end"),
    "placeholder": (pa.string(), "p.placeholder"),
    "canonical": (pa.string(), "nullif(p.canonical, u.url)"),
    "digest": (pa.int64(), "today.digest"),
    "language": (pa.string(), "today.language"),
    "year": (pa.int16(), "extract(year from today.published)::smallint"),
    "withheld": (pa.bool_(), withheld("today")),
}
_REST = ", null" * (len(_COLUMNS) - 3)
_PAGES = f"""
    select {", ".join(sql for _, sql in _COLUMNS.values())}
    from store.pages_at(%(crawl)s, %(moment)s) p join store.urls u on u.id = p.id
    join store.pages today on today.id = p.id
    where u.crawl_id = %(crawl)s and today.crawl_id = %(crawl)s
    union all
    select id, url, null {_REST} from store.urls where crawl_id = %(crawl)s and outcome = '{NAMED}'
    union all
    select id, url, '{UNFETCHED}' {_REST} from store.urls u
    where %(unfetched)s and crawl_id = %(crawl)s and outcome <> '{NAMED}'
        and not exists (select from store.pages p where p.id = u.id and p.first_fetched_at <= %(moment)s)"""
_CHANGED = "select source from store.link_changes where crawl_id = %(crawl)s and changed_at > %(moment)s"
_HAS_WEIGHTS = "select exists (select from store.links where crawl_id = %(crawl)s and weights is not null)"
_UNCHANGED_LINKS = f"""
    select id, targets, marks, anchors,
        case when %(weighted)s then coalesce(weights, array_fill(1::float8, array[cardinality(targets)])) end
    from store.links l where crawl_id = %(crawl)s and not exists ({_CHANGED} and source = l.id)"""
_EARLIER_LINKS = f"""
    select source, array_agg(target), array_agg(mark), string_agg(anchor, E'\\n'), null
    from store.links_at(%(crawl)s, %(moment)s) where source in ({_CHANGED}) group by source"""


class Links(NamedTuple):
    """A block of links. A page's links lie together."""

    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    marks: NDArray[np.int16]
    weights: NDArray[np.float64] | None  # of an edge list that has any

    def keeping(self, kept: NDArray[Any]) -> Links:
        weights = None if self.weights is None else self.weights[kept]
        return Links(self.sources[kept], self.targets[kept], self.marks[kept], weights)

    def on_disk(self) -> Links:
        weights = None if self.weights is None else on_disk(self.weights)
        return Links(on_disk(self.sources), on_disk(self.targets), on_disk(self.marks), weights)


@dataclass
class Snapshot:
    """A link's ends are row numbers of `pages`, and links to other URLs are left out."""

    read_at: datetime
    crawl: Crawl
    pages: pa.Table  # _COLUMNS, in the order of the URLs, which keeps a site's pages together in memory
    links: list[Links]
    recorded_links: int  # with those that are left out
    anchors: pa.Table  # target, anchor: a sample, in a large crawl, and none from a page that is withheld
    suspects: pa.Table  # source, target, anchor: every link to a page that failed or redirects


def read_snapshot(
    database: Database, crawl: Crawl, as_of: datetime | None, progress: Callable[[float], None], unfetched: bool = False
) -> Snapshot:
    """With `unfetched`, `pages` also has a row for each URL that was never requested."""
    parameters = {"crawl": crawl.id, "moment": as_of or "infinity", "unfetched": unfetched}
    with database.snapshot():
        now = database.value("select now()")
        parameters["weighted"] = crawl.spider == EDGE_LIST and database.value(_HAS_WEIGHTS, parameters)
        links = _LinkReader(pages := _read_pages(database, parameters), progress)
        bulk.read_columns(database, _UNCHANGED_LINKS, parameters, links.take)
        if database.value(f"select exists ({_CHANGED})", parameters):
            bulk.read_columns(database, _EARLIER_LINKS, parameters, links.take)
    return Snapshot(now, crawl, pages, links.blocks, links.recorded, links.anchors.table(), links.suspects.table())


def _read_pages(database: Database, parameters: dict[str, Any]) -> pa.Table:
    spool = TableSpool(schema := pa.schema({name: kind for name, (kind, _) in _COLUMNS.items()}))
    bulk.read_batches(database, _PAGES, parameters, schema, spool.append)
    pages = spool.table()
    for name in pages.column_names:
        if pages[name].nbytes > MOST_TEXT and pages[name].type == pa.string():
            raise UserError(f"The column {name} of this crawl has more text than an analysis takes: {TOO_LARGE}")
    return taken(pages, _order(pages["url"].combine_chunks()))


def _order(urls: pa.Array) -> pa.Array:
    """Return the rows in the order of their URLs. An edge list's labels that are whole numbers go by value."""
    digits = pc.if_else(pc.ascii_is_decimal(urls), pc.binary_length(urls), 0)
    return pc.sort_indices(pa.table({"digits": digits, "url": urls}), [("digits", "ascending"), ("url", "ascending")])


class _LinkReader:
    """Collects batches of links, and turns the ids of their ends into row numbers of `pages`."""

    def __init__(self, pages: pa.Table, progress: Callable[[float], None]) -> None:
        self._numbering, self._progress, self._rows = Numbering(pages["id"].to_numpy()), progress, 0
        faulty = pc.or_(pages["error"].is_valid(), pages["placeholder"].is_valid())
        self._is_suspect = pc.or_(pc.greater_equal(pages["status"].fill_null(0), 300), faulty).to_numpy()
        self._is_withheld = pages["withheld"].fill_null(False).to_numpy()
        self._stride = 1 + len(pages) // ANCHORED_PAGES
        self.recorded = 0
        self.blocks: list[Links] = []
        self.anchors = TableSpool(pa.schema({"target": pa.int32(), "anchor": pa.string()}))
        self.suspects = TableSpool(pa.schema({"source": pa.int32(), "target": pa.int32(), "anchor": pa.string()}))
        self.take([], [], [], [], [])  # gives the types, should there be no link

    def take(
        self,
        ids: list[bytes],
        target_lists: list[bytes],
        mark_lists: list[bytes],
        texts: list[bytes],
        weights: list[bytes],
    ) -> None:
        lengths, hashes = bulk.lists(target_lists, 8)
        sources, targets = np.repeat(self._numbering.of(bulk.numbers(ids, 8)), lengths), self._numbering.of(hashes)
        self.recorded += int((sources >= 0).sum())
        kept = np.flatnonzero((sources >= 0) & (targets >= 0))
        weighed = bulk.lists(weights, 8, "f")[1] if weights and weights[0] else None
        links = Links(sources, targets, bulk.lists(mark_lists, 2)[1], weighed).keeping(kept)
        self.blocks.append(links.on_disk())
        sources, targets = links.sources, links.targets
        # A list without anchors, as of an edge list, is one empty line and not one for each link.
        texts = [text or b"\n" * (n - 1) for text, n in zip(texts, lengths.tolist(), strict=True) if n]
        anchors = pc.split_pattern(pa.array(texts, pa.binary()), "\n").flatten().view(pa.string())
        sampled = (sources % self._stride == 0) & (pc.binary_length(anchors).to_numpy()[kept] > 0)
        sampled &= ~self._is_withheld[sources]
        self.anchors.append(pa.table({"target": targets[sampled], "anchor": anchors.take(kept[sampled])}))
        suspect = self._is_suspect[targets]
        self.suspects.append(
            pa.table({"source": sources[suspect], "target": targets[suspect], "anchor": anchors.take(kept[suspect])})
        )
        self._rows += len(ids)
        self._progress(self._rows / max(1, len(self._is_suspect)))


def snapshot_size(database: Database, crawl: Crawl, unfetched: bool) -> tuple[int, int]:
    """Return about how many rows of `pages` and how many links a snapshot will have, from the running totals."""
    totals = counts(database, crawl.id)
    others = totals.pending + sum(totals.skipped.values()) if unfetched else totals.skipped.get(NAMED, 0)
    return totals.pages + others, totals.links


def before_first_revisit(database: Database, crawl: Crawl) -> datetime | None:
    """Return the last moment at which the crawl stood as its first visit left it, if there was a later one."""
    moment: datetime | None = database.value(
        """select least((select revisited_at from store.crawls where id = %(crawl)s),
            (select min(changed_at) from store.link_changes where crawl_id = %(crawl)s),
            (select min(changed_at) from store.page_changes where crawl_id = %(crawl)s)) - interval '1 microsecond'""",
        {"crawl": crawl.id},
    )
    return moment


def has_relevance(database: Database, crawl: Crawl) -> bool:
    return bool(
        database.value("select true from store.pages where crawl_id = %s and relevance > 0 limit 1", [crawl.id])
    )
