"""A crawl's search index: a table of its pages and files in falling order of PageRank, made on demand.

The rows are cut into blocks, which the GIN index knows. A search reads the best blocks first and stops once it has
enough, so a common word costs no more than a rare one. Filters are tags in the same index.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from crawlproj.errors import UserError
from crawlproj.runtime.processes import CORES
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import LOCK_SPACE, Database
from crawlproj.store.encoding import ASSET, TAG_BITS, TAG_NUMBERS

if TYPE_CHECKING:
    import pyarrow as pa

BLOCK = 32_768  # documents
MOST_TEXT = 100_000  # characters of a page's text; a tsvector holds at most a megabyte
MOST_ANCHORS = 30  # different ones for a page, commonest first
GRADE_STEPS, RELEVANCE_STEPS = 2, 20  # tags for each unit
REBUILD_FACTOR = 10  # a running crawl's index is kept for this many times as long as it took to build
SEARCH_LOCK = LOCK_SPACE + 5


def servable(page: str) -> str:
    """Return the condition that the row of store.pages with this alias may appear in results."""
    return f"""(coalesce({page}.robots, '') !~ 'noindex|noserve' and {page}.verdict is distinct from 'offensive'
        and coalesce({page}.status, 200) < 400
        and coalesce(substring({page}.robots from 'unavailable_after:([0-9TZ:-]+)')::timestamptz > now(), true))"""


def snippet_limit(page: str) -> str:
    """Return how many characters of its text may be shown for the row of store.pages with this alias, or null."""
    return f"""case when {page}.robots ~ 'noarchive|nosnippet' then 0
        else substring({page}.robots from 'max-snippet:([0-9]+)')::integer end"""


_LINKS = f"""
    store.links l cross join unnest(l.targets, l.marks, string_to_array(l.anchors, E'\\n')) k (target, mark, anchor)
    left join redirect_ends r on r.id = k.target
    where l.crawl_id = %(crawl)s and k.mark & {ASSET} = 0 and k.mark & {TAG_BITS} <> {TAG_NUMBERS["redirect"]}"""
_PREPARE = f"""
    set local work_mem = '256MB';
    create temporary table redirect_ends on commit drop as
    with recursive hops as (
        select id, targets[1] as target from store.links
        where crawl_id = %(crawl)s and marks[1] & {TAG_BITS} = {TAG_NUMBERS["redirect"]}
    ), chains (id, final) as (
        select id, target from hops where not exists (select from hops further where further.id = hops.target)
        union all
        select h.id, w.final from chains w join hops h on h.target = w.id
    ) select * from chains;
    create temporary table files on commit drop as
    select id from store.pages where crawl_id = %(crawl)s and file is not null;
    analyze redirect_ends, files, ranked;

    create temporary table anchors on commit drop as
    select id, array_to_string((array_agg(anchor order by uses desc, anchor))[:{MOST_ANCHORS}], ' ') as anchors
    from (
        select coalesce(r.final, k.target) as id, left(k.anchor, 200) as anchor, count(*) as uses
        from {_LINKS} and k.anchor <> '' group by 1, 2
    ) counted group by id;

    -- For each file, one page that shows it. One that says NOIMAGECLICK is preferred, so that the directive is obeyed.
    create temporary table file_sources on commit drop as
    select distinct on (s.id) s.id, s.source, s.alt, {servable("p")} as allowed,
        bool_or(coalesce(p.robots, '') ~ 'noimageclick') over (partition by s.id) as no_click
    from (
        select coalesce(r.final, k.target) as id, l.id as source, nullif(k.anchor, '') as alt
        from {_LINKS} and exists (select from files)
    ) s join files using (id) join store.pages p on p.id = s.source
    order by s.id, allowed desc, coalesce(p.robots, '') ~ 'noimageclick' desc, s.alt is null, s.source;
    analyze anchors, file_sources"""
# Turning text into words is most of the work. Parallel workers share it, but they cannot read a temporary table.
_BUILD = rf"""
    create unlogged table search.{{draft}} with (parallel_workers = {CORES}) as
    select (row_number() over (order by k.place))::integer - 1 as place, k.id, k.weight, s.source, s.alt,
        coalesce(s.no_click, false) or coalesce(p.robots, '') ~ 'noimageclick' as no_click,
        p.grade, p.relevance, p.verdict, left(p.mime, 200) as mime, p.file, a.anchors,
        left(coalesce(p.title, s.alt), 1000) as title, left(u.url, 1000) as url
    from ranked k join store.urls u using (id) left join store.pages p using (id)
    left join anchors a using (id) left join file_sources s using (id)
    where {servable("p")} and (p.status is not null or p.id is null) and coalesce(s.allowed, true);

    set local max_parallel_workers_per_gather = {CORES};
    set local parallel_setup_cost = 0;
    set local parallel_tuple_cost = 0;
    set local enable_hashjoin = off;
    set local enable_mergejoin = off;
    create temporary table vectorised on commit drop as
    select place, id, array[place / {BLOCK}] as block, weight, source, alt, no_click, grade, relevance,
        array_remove(array[
            'type ' || mime, 'type ' || split_part(mime, '/', 1), 'verdict ' || verdict,
            'grade ' || ceil((case when grade < 0 then 0 else grade end) * {GRADE_STEPS})::integer::text,
            'relevance ' || floor(relevance * {RELEVANCE_STEPS})::integer::text,
            case when file is not null then 'file' end
        ], null) as tags,
        string_to_array(lower(left(split_part(split_part(split_part(url, '://', 2), '/', 1), ':', 1), 253)), '.')
            as labels,
        setweight(search.vector(title), 'A') as title,
        setweight(search.vector(title), 'A') || setweight(search.vector(anchors), 'B')
            || setweight(search.vector(regexp_replace(url, '^\w+://[^/]*|\.\w+$|%%..', ' ', 'g')), 'C')
            || search.vector(left(t.text, {MOST_TEXT})) as words
    from search.{{draft}} left join store.texts t using (id);
    drop table search.{{draft}};

    create table search.{{draft}} as
    select place, id, block, weight, source, alt, no_click, grade, relevance, tags || array(
        select 'host ' || array_to_string(labels[first:], '.') from generate_subscripts(labels, 1) first
    ) as tags, title, words
    from vectorised order by place;
    alter table search.{{draft}} alter words set statistics 0, alter title set statistics 0;
    create index on search.{{draft}} using gin (block, tags, title, words);
    analyze search.{{draft}};
    delete from store.searches where crawl_id = %(crawl)s;
    insert into store.searches
    select %(crawl)s, %(read_at)s, clock_timestamp(), count(*), count(*) filter (where 'file' = any(tags)),
        coalesce(bool_or(grade is not null), false), coalesce(bool_or(relevance is not null), false)
    from search.{{draft}};
    alter table search.{{draft}} rename to {{table}}"""


@dataclass(frozen=True)
class Index:
    crawl_id: int
    read_at: datetime
    built_at: datetime
    documents: int
    files: int
    graded: bool  # some document has a grade
    judged: bool  # some document has a relevance

    def is_behind(self, crawl: Crawl) -> bool:
        return crawl.updated_at > self.read_at

    def is_due(self, crawl: Crawl) -> bool:
        """Say whether to build it again. A running crawl is always ahead of its index, so a recent one will do."""
        recent = datetime.now(UTC) < self.built_at + REBUILD_FACTOR * (self.built_at - self.read_at)
        return self.is_behind(crawl) and not (crawl.running and recent)


def stored_index(database: Database, crawl: Crawl) -> Index | None:
    return database.fetch_one(Index, "select * from store.searches where crawl_id = %s", [crawl.id])


def save_index(database: Database, crawl: Crawl, read_at: datetime, ranked: pa.Table) -> None:
    """Replace the index, all or nothing. `ranked` has each page's id, place from 0, and PageRank over the mean."""
    from crawlproj.store.bulk import write_table

    parameters = {"crawl": crawl.id, "read_at": read_at}
    with database.transaction():
        database.run("select pg_advisory_xact_lock(%s, %s)", [SEARCH_LOCK, crawl.id])
        if not database.value("select true from store.crawls where id = %s for key share", [crawl.id]):
            raise UserError(f"The crawl {crawl.name!r} was deleted while it was indexed: make it again.")
        database.run("create temporary table ranked (id bigint, place integer, weight real) on commit drop")
        write_table(database, "ranked", ranked)
        database.run(_PREPARE, parameters)
        database.run(_BUILD.format(draft=f"draft_{crawl.id}", table=f"crawl_{crawl.id}"), parameters)
