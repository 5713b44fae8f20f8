"""A file of page scores: a URL or label, and a number, on each line."""

from pathlib import Path

import pyarrow as pa

from crawlproj.formats.delimited import PairColumns, Pairs

SCORES = PairColumns(
    "a page and its score",
    ("url|page|pageurl|node|label|address", "score|relevance|readability|grade|weight|value"),
    "head them url and score",
)


def read_score_file(path: Path) -> pa.Table:
    """Return the columns url and score."""
    pairs, scores = Pairs(path, SCORES), dict[str, float]()
    for url, text in pairs:
        if scores.setdefault(url, score := pairs.amount(text, "score")) != score:
            raise pairs.fault(f"gives {url[:80]} a second score: keep one")
    return pa.table({"url": pa.array(list(scores), pa.string()), "score": pa.array(scores.values(), pa.float64())})
