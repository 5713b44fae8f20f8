"""How sizes, types, URL lengths, statuses, depths, degrees and distances are distributed."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlproj.analysis.crawl_graph import CrawlGraph
from crawlproj.graph.topology import Topology

SCHEMA = pa.schema({"measure": pa.string(), "value": pa.int64(), "label": pa.string(), "count": pa.int64()})
COMMONEST = 10


def count_distributions(crawl_graph: CrawlGraph, topology: Topology) -> tuple[pa.Table, dict[str, Any]]:
    """Return the table `distributions`, and a few statistics of each for the summary. Unknown values are left out."""
    sizes = crawl_graph.pages["size"].drop_null().to_numpy()
    numbers = {
        "size": sizes,
        "url_length": pc.utf8_length(crawl_graph.pages["url"]).to_numpy(),
        "depth": crawl_graph.pages["depth"].drop_null().to_numpy(),
        **{name: topology.columns[name] for name in ("in_degree", "out_degree")},
    }
    statistics: dict[str, Any] = {
        name: {"mean": float(values.mean()), "median": float(np.median(values)), "max": int(values.max())}
        for name, values in numbers.items()
        if len(values)
    }
    numbers["size"] = np.int64(1) << np.frexp(sizes)[1] >> 1  # down to a power of two
    numbers["status"] = crawl_graph.statuses.drop_null().to_numpy()
    rows: list[tuple[str, int | None, str | None, int]] = []
    for name, values in numbers.items():
        rows += [(name, int(v), None, int(n)) for v, n in zip(*np.unique(values, return_counts=True), strict=True)]
    types = pc.value_counts(crawl_graph.pages["mime"].drop_null()).to_pylist()
    rows += [("mime", None, *entry) for entry in sorted((entry["values"], entry["counts"]) for entry in types)]
    rows += [("distance", value, None, round(n)) for value, n in enumerate(topology.distances.counts.tolist()) if n]
    for name in ("status", "mime"):
        commonest = sorted((row for row in rows if row[0] == name), key=lambda row: -row[3])[:COMMONEST]
        statistics[name] = {label or str(value): n for _, value, label, n in commonest}
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA), statistics
