"""Bring a crawl's search index up to date.

Changed documents go into a new segment, and their old numbers are marked as replaced. Once the changes add up to a
share of the index, PageRank is computed again and all is indexed anew, which costs each change a constant more.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawlproj.search.layout import DOCUMENT, MOST_DOCUMENTS
from crawlproj.search.review import review
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.search.documents import Index, Update, stored_index, updating
from crawlproj.store.search.postings import add_postings, add_segment, read_segments

MOST_DRIFT = 0.25  # changes for each document
SEGMENT_BYTES = 16 * 2**20  # of text

type Weights = tuple[NDArray[Any], NDArray[Any]]  # ids, and the PageRank of each over the mean


def fresh_index(database: Database, crawl: Crawl, progress: bool = True) -> Index:
    index = stored_index(database, crawl.id)
    if index is None or index.is_due(crawl):
        review(database, crawl)
        _update(database, crawl, progress)
        index = stored_index(database, crawl.id)
    assert index is not None
    return index


def _update(database: Database, crawl: Crawl, progress: bool) -> None:
    from crawlproj.runtime.stages import shown_stages

    with shown_stages(progress) as stage, ThreadPoolExecutor(2) as threads, updating(database, crawl) as update:
        stage("Finding what to index for search")
        known = np.frombuffer(read_segments(database, crawl.id)[0], DOCUMENT)
        ranking = None if len(known) else threads.submit(_pageranks, database.url, crawl)
        if update.find_changes() > MOST_DRIFT * len(known):
            ranking, known = ranking or threads.submit(_pageranks, database.url, crawl), known[:0]
            update.queue_all()
        segments = _add_postings(database, crawl, update, len(known), threads, stage("Indexing words"))
        weights = ranking.result() if ranking else (known["id"], known["weight"])
        if segments:
            ids = np.concatenate([documents["id"] for documents in segments.values()])
            found = _weights_of(ids, weights)
            for first, documents in segments.items():
                documents["weight"] = found[first - len(known) :][: len(documents)]
                add_segment(database, crawl.id, first, documents.tobytes())


def _add_postings(
    database: Database,
    crawl: Crawl,
    update: Update,
    first: int,
    threads: ThreadPoolExecutor,
    progress: Callable[[float], None],
) -> dict[int, NDArray[Any]]:
    """Index the queued documents, and return each new segment's records by its first number."""
    if not (sizes := update.number_queued(first)):
        return {}
    from crawlproj.search.segments import invert  # Arrow is slow to import

    batches, segments = list(_batches(sizes, first)), {}
    starts = [batch.start for batch in batches]
    inverted = threads.map(invert, map(update.documents, batches), starts, buffersize=2)
    for batch, segment in zip(batches, inverted, strict=True):
        add_postings(database, crawl.id, batch.start, segment.postings)
        segments[batch.start] = segment.documents
        progress((batch.stop - first) / len(sizes))
    return segments


def _batches(sizes: list[int], first: int) -> Iterator[range]:
    start, total = first, 0
    for end, size in enumerate(sizes, first + 1):
        total += size
        if total >= SEGMENT_BYTES or end - start == MOST_DOCUMENTS or end == first + len(sizes):
            yield range(start, end)
            start, total = end, 0


def _weights_of(ids: NDArray[Any], weights: Weights) -> NDArray[Any]:
    """A page that has not been ranked yet has the least weight."""
    ranked, values = weights
    if not len(ranked):
        return np.ones(len(ids))
    order = np.argsort(ranked)
    nearest = order[np.searchsorted(ranked, ids, sorter=order).clip(max=len(order) - 1)]
    found: NDArray[Any] = np.where(ranked[nearest] == ids, values[nearest], values.min())
    return found


def _pageranks(database_url: str, crawl: Crawl) -> Weights:
    """PageRank is computed here, since the stored analysis may be missing, older, or one of hosts."""
    from crawlproj.analysis.crawl_graph import build_graph  # these take a second to import
    from crawlproj.analysis.options import Options
    from crawlproj.graph.disk import files_in
    from crawlproj.graph.ranks import pagerank
    from crawlproj.services.scratch import scratch_folder
    from crawlproj.store.analysis.snapshots import read_snapshot

    with files_in(scratch_folder()), Database(database_url) as database:
        crawl_graph = build_graph(read_snapshot(database, crawl, None, lambda _: None), Options(raw=True))
        ranks = pagerank(crawl_graph.graph)
    return crawl_graph.pages["id"].to_numpy(), ranks * len(ranks)
