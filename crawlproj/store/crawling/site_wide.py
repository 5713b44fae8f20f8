"""Gives a region to the links that no markup gave one: those that repeat across a site are its menus and its footer.

A link repeats if half of a site's pages have it with the same anchor text, or four fifths of those in a folder, since
a department may have a template of its own. Below four fifths it must also keep its place beside another link, which a
page that is merely much cited does not. That is judged from a sample. It belongs to the footer if the pages' own links
mostly come before it.
"""

from crawlproj.store.crawling.changes import lock_writes
from crawlproj.store.database import Database
from crawlproj.store.encoding import REGION_BITS, REGION_MARKS, UNMARKED

SAMPLE = 50  # pages of each site and folder
SITE_SHARE, SITE_LEAST = 0.5, 5  # of the sample, and in pages
FOLDER_SHARE, FOLDER_LEAST = 0.8, 10
SMALL_SITE = 2_000  # pages. A larger one's earlier pages are marked again only if a quarter of its pages are new.
ROUNDS, LEAST_IN_ROUND = 10, 400  # of pages. A round of updates reuses the space that the last one freed.
MOST_IN_COMMIT = 5_000
_MAIN, _NAV, _FOOTER = (REGION_MARKS[region] for region in ("main", "nav", "footer"))

_DROP = "drop table if exists pg_temp.site_pages, pg_temp.repeated, pg_temp.due"
# A page is in its site, and in the folders of the first two levels. UNMARKED is a mark's highest bit.
_SITE_PAGES = f"""
    create temporary table site_pages as
    with pages as (
        select p.id, l.ctid as stored_at, u.site_id, hashtext(u.url) as lot,
            string_to_array(split_part(u.url, '?', 1), '/') as parts,
            %(everything)s or p.fetched_at > c.site_wide_at as is_new, {UNMARKED} <= any(l.marks) as unmarked,
            {UNMARKED | _NAV} <= any(l.marks) as marked_before
        from store.crawls c join store.pages p on p.crawl_id = c.id
        join store.links l on l.id = p.id and l.crawl_id = c.id join store.urls u on u.id = p.id and u.crawl_id = c.id
        where c.id = %(crawl)s and p.status < 300 and p.role is null and p.mime like '%%html%%'
    ), sites as (
        select site_id, count(*) <= greatest({SMALL_SITE}, 4 * count(*) filter (where is_new)) as whole
        from pages group by site_id having bool_or(is_new) and bool_or(unmarked)
    )
    select id, lot, stored_at, unmarked and (whole or is_new) as is_due, marked_before, site_id as site,
        case when cardinality(parts) > 4 then hashtextextended(parts[:4]::text, 0) end as folder,
        case when cardinality(parts) > 5 then hashtextextended(parts[:5]::text, 0) end as subfolder
    from pages join sites using (site_id)"""
_LINKS = (
    r"unnest(l.targets, l.marks, string_to_array(l.anchors, E'\n')) with ordinality k (target, mark, anchor, place)"
)
_REPEATED = f"""
    create temporary table repeated as
    with ranked as (
        select id, area, row_number() over (partition by area order by lot) as rank,
            case when area = site then greatest({SITE_SHARE} * least(count(*) over whole, {SAMPLE}), {SITE_LEAST})
                else greatest({FOLDER_SHARE} * least(count(*) over whole, {SAMPLE}), {FOLDER_LEAST})
            end::float as needed, count(*) over whole as pages
        from site_pages, unnest(array[site, folder, subfolder]) area where area is not null
        window whole as (partition by area)
    ), sample as materialized (
        select area, needed, least(pages, {SAMPLE}) as sampled, id, k.target, k.place,
            hashtext(coalesce(k.anchor, '')) as anchor,
            l.targets[k.place - 1] as before, l.targets[k.place + 1] as after
        from ranked join store.links l using (id), {_LINKS}
        where rank <= {SAMPLE} and pages >= needed and k.mark >= {UNMARKED}
    ), often as materialized (
        select area, target, anchor, array_agg(id) as ids, array_agg(place) as places
        from sample group by area, target, anchor, needed, sampled
        having count(*) >= needed and (count(*) >= {FOLDER_SHARE} * sampled
            or least(count(distinct before), count(distinct after)) <= 2 + count(*) / 5)
    ), own as (
        select area, id, min(place) + max(place) as twice_middle from sample s
        where area in (select area from often)
            and not exists (select from often o where (o.area, o.target, o.anchor) = (s.area, s.target, s.anchor))
        group by area, id
    )
    select distinct on (area, target) area, target, anchor,
        case when sum(sign(2 * place - twice_middle)) > 0 then {_FOOTER} else {_NAV} end as region
    from often cross join unnest(ids, places) k (id, place) left join own using (area, id)
    group by area, target, anchor order by area, target, anchor;
    create unique index on repeated (area, target);
    analyze repeated"""
_DUE = """
    create temporary table due as select id, site, folder, subfolder, row_number() over (order by stored_at) as number
    from site_pages where is_due and (marked_before
        or site in (select area from repeated) or folder in (select area from repeated)
        or subfolder in (select area from repeated))"""
# A page that says noindex has no anchor texts.
_MATCH = """left join repeated {0} on ({0}.area, {0}.target) = (d.{0}, k.target)
    and (coalesce(k.anchor, '') = '' or {0}.anchor = hashtext(k.anchor))"""
_MARK = f"""
    update store.links l set marks = n.marks from (
        select d.id, array_agg(case when k.mark < {UNMARKED} then k.mark else
            k.mark & {~REGION_BITS} | coalesce(subfolder.region, folder.region, site.region, {_MAIN})
        end order by k.place)::smallint[] as marks
        from due d join store.links l using (id) cross join {_LINKS}
        {" ".join(map(_MATCH.format, ("site", "folder", "subfolder")))}
        where d.number between %s and %s group by d.id
    ) n where l.id = n.id and l.marks <> n.marks"""


def mark_site_wide(database: Database, crawl_id: int, everything: bool = False) -> None:
    """Bring up to date the regions on each site that has new pages or, with `everything`, on all sites."""
    # Another worker may be about to commit a page that it fetched a moment ago.
    until = database.value("select now() - interval '1 minute'")
    database.run(_DROP)
    if database.run(_SITE_PAGES, {"crawl": crawl_id, "everything": everything}):
        database.run(f"analyze site_pages; {_REPEATED}")
        due = database.run(_DUE)
        database.run("create index on due (number); analyze due")
        size = max(due // ROUNDS + 1, LEAST_IN_ROUND)
        for start in range(1, due + 1, size):
            if start > 1:
                database.run("vacuum (skip_locked, truncate false) store.links")
            for first in range(start, start + size, MOST_IN_COMMIT):
                with database.transaction():
                    lock_writes(database, crawl_id)
                    database.run(_MARK, [first, min(first + MOST_IN_COMMIT, start + size) - 1])
    database.run(_DROP)
    database.run("update store.crawls set site_wide_at = %s where id = %s", [until, crawl_id])
