"""Build a crawl's search index when it is missing or stale."""

from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.search.documents import Index, save_index, stored_index


def fresh_index(database: Database, crawl: Crawl, progress: bool = True) -> Index:
    index = stored_index(database, crawl)
    if index is None or index.is_due(crawl):
        _build(database, crawl, progress)
        index = stored_index(database, crawl)
    assert index is not None
    return index


def _build(database: Database, crawl: Crawl, progress: bool) -> None:
    """PageRank is computed here, since the stored analysis may be missing, older, or one of hosts."""
    import numpy as np  # these take a second to import, which a search of a fresh index is spared
    import pyarrow as pa

    from crawlproj.analysis.crawl_graph import build_graph
    from crawlproj.analysis.options import Options
    from crawlproj.graph.ranks import pagerank
    from crawlproj.runtime.stages import shown_stages
    from crawlproj.store.analysis.snapshots import read_snapshot

    with shown_stages(progress) as stage:
        snapshot = read_snapshot(database, crawl, None, stage("Ranking the pages for search"))
        read_at, crawl_graph = snapshot.read_at, build_graph(snapshot, Options(raw=True))
        ranks = pagerank(crawl_graph.graph)
        order = np.argsort(-ranks, kind="stable")
        ranked = {
            "id": crawl_graph.pages["id"].take(order),
            "place": np.arange(len(order)),
            "weight": ranks[order] * len(order),
        }
        del snapshot, crawl_graph
        stage("Indexing their words")
        save_index(database, crawl, read_at, pa.table(ranked))
