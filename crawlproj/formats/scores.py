"""A file of page scores: a URL or label, and a number, on each line."""

import re
from pathlib import Path

import pyarrow as pa

from crawlproj.formats.delimited import PairColumns, Pairs

SCORES = PairColumns(
    "a page and its score",
    ("url|page|pageurl|node|label|address", "score|relevance|readability|grade|weight|value"),
    "head them url and score",
)
_GROUPED = re.compile(r"\d{1,3}([.,' \xa0\u202f])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")  # 1,200.5 or 1.200,5


def read_score_file(path: Path) -> pa.Table:
    """Return the columns url and score."""
    pairs, scores = Pairs(path, SCORES), dict[str, float]()
    for url, text in pairs:
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise pairs.fault(f"has {text}, which can be read in two ways: write it with a decimal point or none")
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        if not re.fullmatch(r"\+?(?:\d{1,99}[.,]?\d*|[.,]\d+)(?:[eE](?:-\d+|\+?\d{1,2}))?", text):
            raise pairs.fault(f"has the score {text[:30]!r}: write a number that is 0 or more, such as 0.75")
        if scores.setdefault(url, score := float(text.replace(",", "."))) != score:
            raise pairs.fault(f"gives {url[:80]} a second score: keep one")
    return pa.table({"url": pa.array(list(scores), pa.string()), "score": pa.array(scores.values(), pa.float64())})
