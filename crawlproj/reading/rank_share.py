"""How important the readable pages are that each of several crawls found, by four rankings of their joint graph."""

from collections.abc import Mapping, Sequence

import numpy as np

from crawlproj.graph.adjacency import Graph
from crawlproj.graph.ranks import double_focused_pagerank, focused_pagerank, pagerank, pagerank_hits
from crawlproj.items import Page
from crawlproj.reading.verdicts import Verdict


def rank_shares(crawls: Mapping[str, Sequence[Page]]) -> dict[str, dict[str, float]]:
    """Return, by ranking and by crawl, the share of all rank that the crawl's kept pages hold.

    A ranking adds up to 1 on any graph, so the crawls must be ranked together to be compared.
    """
    pages = {page.url: page for crawl in crawls.values() for page in crawl}
    nodes = {url: n for n, url in enumerate(url for url, page in pages.items() if not page.redirect)}
    scores = np.array([pages[url].relevance or 0.0 for url in nodes])
    if not scores.any():
        return {}
    ends = ((source, _destination(link.target, pages)) for url, source in nodes.items() for link in pages[url].links)
    links = np.array([(source, nodes[target]) for source, target in ends if target in nodes], int).reshape(-1, 2)
    graph = Graph.from_links(len(nodes), links[:, 0], links[:, 1])
    rankings = {
        "PageRank": pagerank(graph),
        "focused": focused_pagerank(graph, scores),
        "double focused": double_focused_pagerank(graph, scores),
        "PageRank-HITS": pagerank_hits(graph)[1],
    }
    kept = {name: [nodes[page.url] for page in crawl if page.verdict == Verdict.KEPT] for name, crawl in crawls.items()}
    return {title: {name: float(values[kept[name]].sum()) for name in crawls} for title, values in rankings.items()}


def _destination(url: str, pages: Mapping[str, Page]) -> str:
    passed = set()
    while url not in passed and url in pages and (redirect := pages[url].redirect):
        passed.add(url)
        url = redirect.target
    return url
