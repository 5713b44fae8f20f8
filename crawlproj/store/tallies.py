"""The running totals of URLs, pages and links. Triggers count what is inserted or updated, but not what is deleted."""

_ADD = "on conflict on constraint tallies_pkey do update set count = t.count + excluded.count"
MERGE_TALLIES = f"""
    with parts as (delete from store.tallies where crawl_id = %(crawl)s and writer <> 0 returning *)
    insert into store.tallies as t select crawl_id, subject, kind, sum(count), 0 from parts group by 1, 2, 3 {_ADD}"""


def subtracting(subject: str, deleted: str, kind: str, amount: str = "1") -> str:
    """Return a statement that takes the rows of the query named `deleted` off the totals of the crawl `%(crawl)s`."""
    return f"""
        insert into store.tallies as t
        select %(crawl)s, '{subject}', {kind}::text, -sum({amount}) from {deleted} group by 3 {_ADD}"""


LESS_LINKS = subtracting("links", "unlinked", "'all'", "cardinality(marks)")
LESS_URLS = subtracting("urls", "gone", "outcome")
