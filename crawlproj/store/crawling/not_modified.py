"""The directives on a 304. They replace those of the page's last headers, and apply to what is stored of it."""

from typing import Any

from crawlproj.parsing.directives import strictest
from crawlproj.store.database import Database
from crawlproj.store.encoding import FOLLOWED, NOFOLLOW, TAG_BITS, TAG_NUMBERS

type Row = dict[str, Any]

_WITHHOLDING = frozenset({"noindex", "nofollow", "noarchive", "noimageindex"})  # under these, less is stored
_DIRECTIVES = "select id, robots, meta_robots from store.pages where id = any(%s::bigint[]) and status < 300"
_STORED = """
    select to_jsonb(p) || jsonb_build_object('targets', coalesce(l.targets, '{}'), 'marks', coalesce(l.marks, '{}'),
        'anchors', coalesce(l.anchors, ''), 'rels', l.rels, 'captions', l.captions, 'text', t.text) as page
    from store.pages p left join store.links l using (id) left join store.texts t using (id)
    where p.id = any(%s::bigint[])"""


def with_directives_applied(database: Database, rows: list[Row]) -> list[Row]:
    """Return the visits, with each 304 that changes a page's directives turned into the page as it now stands."""
    answers = {row["id"]: row for row in rows if row.get("status") == 304 and row.get("robots")}
    changed = {}
    for stored in database.rows(_DIRECTIVES, [list(answers)]) if answers else ():
        meta = (stored.robots or "") if stored.meta_robots is None else stored.meta_robots
        robots = " ".join(strictest([*meta.split(), *answers[stored.id]["robots"].split()]))
        if robots != stored.robots:
            changed[stored.id] = {"robots": robots, "meta_robots": meta, "fetched_at": answers[stored.id]["fetched_at"]}
    if not changed:
        return rows
    pages = {page["id"]: _obeying(page, changed[page["id"]]) for (page,) in database.rows(_STORED, [list(changed)])}
    return [pages.get(row["id"], row) for row in rows]


def _obeying(stored: Row, changes: Row) -> Row:
    page: Row = stored | changes | {"failed": False, "error": None if stored["failed"] else stored["error"]}
    directives = set(page["robots"].split())
    if _WITHHOLDING.intersection((stored["robots"] or "").split()) - directives:
        page["etag"] = page["last_modified"] = None  # only a whole answer can supply what is now allowed
    if "noindex" in directives:
        page["title"], page["fields"], page["anchors"] = None, None, "\n".join([""] * len(page["marks"]))
        page["captions"] = None
    if directives & {"noindex", "noarchive"}:
        page["text"] = page["file"] = None
    if "nofollow" in directives:
        page["marks"] = [mark & ~FOLLOWED | NOFOLLOW for mark in page["marks"]]
    if "noimageindex" in directives:
        page["marks"] = [mark & ~FOLLOWED if mark & TAG_BITS == TAG_NUMBERS["img"] else mark for mark in page["marks"]]
        if (page["mime"] or "").startswith("image/"):
            page["file"] = None
    return page
