"""Tell in linear time that markup is nested too deeply, since the HTML parser's time is quadratic in depth."""

import re
from collections import Counter

NESTING_LIMIT = 5_000
_FEW_TAGS = 20_000  # even if all of these stay open, the parser takes well under a second
_TAG = re.compile(
    rb"<(?:(?:!--.*?(?:-->|\Z)|script\b.*?(?:</script|\Z)|style\b.*?(?:</style|\Z))|(/?[a-z][^\s/<>]*))", re.I | re.S
)
# Elements that have no content, that the next of their kind closes, or that SVG writes as <name/>.
_SHALLOW = frozenset(
    b"a area base body br col colgroup dd dt embed form frame head hr html image img input li link meta nobr option p "
    b"param source tbody td tfoot th thead tr track wbr circle ellipse line path polygon polyline rect stop use".split()
)


def too_deep(markup: bytes) -> bool:
    """Say whether more than NESTING_LIMIT elements are open at once, going by start and end tags."""
    if len(markup) < 3 * _FEW_TAGS or markup.count(b"<") < _FEW_TAGS:
        return False
    tags = _TAG.findall(markup)
    depths: Counter[bytes] = Counter()
    for start in range(0, len(tags), NESTING_LIMIT // 2):
        for tag, number in Counter(tags[start : start + NESTING_LIMIT // 2]).items():
            name = tag.lower().removeprefix(b"/")
            if name and name not in _SHALLOW:
                depths[name] += -number if tag.startswith(b"/") else number
        depths = +depths  # an end tag with no start tag closes nothing
        if depths.total() > NESTING_LIMIT:
            return True
    return False
