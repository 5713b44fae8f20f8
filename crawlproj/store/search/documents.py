"""Which of a crawl's pages and files are searched, by which anchors, and which have changed since they were indexed.

Changes are found by comparing each page's signature with the stored one, so the crawl's writers need know nothing of
search. A row's xmin stands in for its text or its links, since a revisit rewrites those rows only if they differ.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from crawlproj.errors import UserError
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import LOCK_SPACE, Database
from crawlproj.store.encoding import ASSET, NAMED, TAG_BITS, TAG_NUMBERS
from crawlproj.store.search.visibility import expiry, is_file, permits, says, servable, snippet_limit, visible

MOST_ANCHORS = 30  # different ones for a page, commonest first
LONGEST_ANCHOR = 500  # characters
REBUILD_FACTOR = 10  # a running crawl's index is kept for this many times as long as its last update took
SEARCH_LOCK = LOCK_SPACE + 5

REDIRECTS = f"marks[1] & {TAG_BITS} = {TAG_NUMBERS['redirect']}"
_CHANGED_PAGES = f"""
    set local work_mem = '256MB';
    create temporary table changed on commit drop as
    with pages as (
        select p.id, {servable("p")} as servable, l.xmin::text as links_version, hashtextextended(row(
            {servable("p")}, p.status, p.mime, p.title, p.robots, p.file, p.verdict, p.grade, p.relevance,
            p.placeholder, p.role, t.xmin,
            case when {is_file("p")} then (select depth = 0 from store.urls u where u.id = p.id) end
        )::text, 0) as signature
        from store.pages p
        left join store.links l on l.id = p.id and l.crawl_id = %(crawl)s
        left join store.texts t on t.id = p.id and t.crawl_id = %(crawl)s
        where p.crawl_id = %(crawl)s
        union all
        select id, false, null, 0 from store.urls where crawl_id = %(crawl)s and outcome = '{NAMED}'
    )
    select id, n.signature, n.links_version, l.targets, l.marks, l.anchors, l.captions
    from pages n
    full join (select id, signature, links_version from search.pages where crawl_id = %(crawl)s) o using (id)
    left join lateral (
        select targets, marks, anchors, captions from store.links where id = n.id and (n.servable or {REDIRECTS})
        offset 0
    ) l on true
    where (n.signature, n.links_version) is distinct from (o.signature, o.links_version);
    analyze changed;

    create temporary view changed_links as
    select 1 as uses, targets, marks, anchors, captions from changed
    union all
    select -1, o.targets, o.marks, o.anchors, o.captions from changed join search.pages o using (id)"""
_ANCHORS = f"""
    create temporary table anchor_changes on commit drop as
    select target, anchor, sum(uses) as uses from (
        select uses, unnest(targets) as target, unnest(marks) as mark,
            left(unnest(string_to_array(anchors, E'\\n')), {LONGEST_ANCHOR}) collate "C" as anchor
        from changed_links
        union all
        select uses, unnest(targets), unnest(marks), left(unnest(string_to_array(captions, E'\\n')), {LONGEST_ANCHOR})
        from changed_links where captions is not null
    ) k where mark & {ASSET} = 0 and anchor <> '' group by 1, 2 having sum(uses) <> 0;
    insert into search.anchors as a select target, anchor, %(crawl)s, uses from anchor_changes order by 1, 2
    on conflict (target, anchor) do update set uses = a.uses + excluded.uses;
    delete from search.anchors a using anchor_changes c
    where c.uses < 0 and (a.target, a.anchor) = (c.target, c.anchor) and a.uses = 0"""
_TOUCHED = f"""
    create temporary table files on commit drop as
    select id, mime from store.pages p where crawl_id = %(crawl)s and {is_file("p")};
    create temporary table redirect_ends on commit drop as
    with recursive hops as (
        select id, targets[1] as target from store.links where crawl_id = %(crawl)s and {REDIRECTS}
    ), chains (id, final) as (
        select id, target from hops where not exists (select from hops further where further.id = hops.target)
        union all
        select h.id, w.final from chains w join hops h on h.target = w.id
    ) select * from chains;
    analyze files, redirect_ends, anchor_changes;

    create temporary table touched on commit drop as
    select id from changed
    union
    select coalesce(r.final, k.id) from (
        select target from anchor_changes union select targets[1] from changed_links where {REDIRECTS}
    ) k (id) left join redirect_ends r using (id)
    union
    select f.id from (select unnest(targets) from changed_links where exists (select from files)) k (id)
    left join redirect_ends r using (id) join files f on f.id = coalesce(r.final, k.id);
    create temporary table aliases on commit drop as
    select id, id as alias from touched union all select final, id from redirect_ends where final in (table touched);
    analyze touched, aliases;

    drop view changed_links;
    delete from search.pages where id in (select id from changed);
    insert into search.pages
    select id, signature, %(crawl)s, links_version, targets, marks, anchors, captions from changed
    where signature is not null"""
# Of the pages that permit a file, the one that allows most is its source.
_DESCRIBED = f"""
    create temporary table file_sources on commit drop as
    with sought as materialized (select * from aliases join files using (id)), best as (
        select distinct on (f.id) f.id, l.id as source, l.target as via, l.place, {snippet_limit("p")} as snippet_limit,
            bool_or({says("p", "noimageclick")}) over (partition by f.id) as no_click
        from (
            select id, unnest(targets) as target, unnest(marks) as mark, generate_subscripts(targets, 1) as place,
                unnest(string_to_array(anchors, E'\\n')) as alt
            from search.pages where crawl_id = %(crawl)s and exists (select from sought)
        ) l join sought f on f.alias = l.target join store.pages p on p.id = l.id
        where l.mark & {ASSET} = 0 and l.mark & {TAG_BITS} <> {TAG_NUMBERS["redirect"]}
            and {permits("p", "l.mark", "f")}
        order by f.id, {says("p", "noarchive")}, {says("p", "noimageclick")} desc, coalesce(l.alt, '') = '', l.id, place
    )
    select b.id, source, via, no_click, coalesce(
        nullif(split_part(l.anchors, E'\\n', place), ''),
        case when snippet_limit is null then nullif(split_part(l.captions, E'\\n', place), '') end
    ) as label
    from best b join search.pages l on l.id = b.source;
    analyze file_sources;

    create temporary table described on commit drop as
    with anchors as (
        select id, array_agg(anchor order by anchor) as anchors from (
            select t.id, anchor, row_number() over (partition by t.id order by sum(uses) desc, anchor) as place
            from aliases t join search.anchors a on a.target = t.alias group by 1, 2
        ) counted where place <= {MOST_ANCHORS} group by id
    )
    select id, hashtextextended(row(i.signature, a.anchors, s.label)::text, 0) as signature,
        s.source, s.via, coalesce(s.no_click, false) as no_click, s.label, a.anchors
    from touched join search.pages i using (id) join store.urls u using (id) left join store.pages p using (id)
    left join anchors a using (id) left join file_sources s using (id)
    where {visible("u", "p", "s.id is not null")} and ({REDIRECTS}) is not true
        and (p.id is null or p.status not between 300 and 399) and p.mime is distinct from 'text/css';
    analyze described;

    update search.documents d set source = n.source, via = n.via, no_click = n.no_click from described n
    where d.id = n.id and (d.source, d.via, d.no_click) is distinct from (n.source, n.via, n.no_click);
    create temporary table outdated (number integer) on commit drop;
    with gone as (
        delete from search.documents d where id in (table touched)
            and not exists (select from described n where (n.id, n.signature) = (d.id, d.signature))
        returning number
    ) insert into outdated table gone;
    delete from described where id in (select id from search.documents);
    select greatest(count(*), (select count(*) from outdated), (select count(*) from described)) from changed"""
_DESCRIBE_ALL = """
    with taken as (delete from search.documents where crawl_id = %(crawl)s returning *)
    insert into described select id, signature, source, via, no_click, label, anchors from taken;
    delete from search.segments where crawl_id = %(crawl)s;
    delete from search.postings where crawl_id = %(crawl)s;
    update store.searches set replaced = '{}', drift = 0, graded = false, judged = false, has_text = false
    where crawl_id = %(crawl)s;
    truncate outdated;
    analyze described"""
_NUMBER = """
    create temporary table numbered on commit drop as
    select %(first)s + (row_number() over (order by u.url collate "C"))::integer - 1 as number, n.*, u.url
    from described n join store.urls u using (id);
    create index on numbered (number);
    analyze numbered;
    insert into search.documents
    select id, signature, source, via, %(crawl)s, number, no_click, label, anchors from numbered order by id;
    select coalesce(octet_length(t.text), 0) + length(url) + coalesce(length(array_to_string(anchors, ' ')), 0)
    from numbered left join store.texts t using (id) order by number"""
_DOCUMENTS = """
    select id, n.url, coalesce(p.title, n.label, ''), coalesce(n.anchors, '{}'), coalesce(t.text, ''), p.mime,
        p.file is not null, p.verdict, p.grade, p.relevance
    from numbered n left join store.pages p using (id) left join store.texts t using (id)
    where n.number >= %s and n.number < %s order by n.number"""
_BEGIN = """
    insert into store.searches values (%(crawl)s, now(), now(), null, 0, false, false, false, '{}')
    on conflict (crawl_id) do update set read_at = excluded.read_at"""
_END = f"""
    update store.searches s set graded = s.graded or n.graded, judged = s.judged or n.judged,
        has_text = exists (select from store.texts where crawl_id = %(crawl)s),
        replaced = replaced || array(select number from outdated), built_at = clock_timestamp(),
        expires_at = (
            select min({expiry("p")}) from store.pages p
            where crawl_id = %(crawl)s and robots like '%%unavailable_after%%' and {expiry("p")} > now()
        )
    from (
        select count(grade) > 0 as graded, count(relevance) > 0 as judged from described join store.pages using (id)
    ) n where crawl_id = %(crawl)s"""


@dataclass(frozen=True)
class Index:
    crawl_id: int
    read_at: datetime
    built_at: datetime
    expires_at: datetime | None
    graded: bool  # some document has a grade
    judged: bool  # some document has a relevance
    has_text: bool  # the crawl kept the text of some page

    def is_behind(self, crawl: Crawl) -> bool:
        return crawl.updated_at > self.read_at

    def is_due(self, crawl: Crawl) -> bool:
        """Say whether to update it. A running crawl is always ahead of its index, so a recent one will do."""
        now = datetime.now(UTC)
        recent = now < self.built_at + REBUILD_FACTOR * (self.built_at - self.read_at)
        expired = self.expires_at is not None and self.expires_at < now
        return expired or (self.is_behind(crawl) and not (crawl.running and recent))


class Document(NamedTuple):
    """All that is indexed of a page or file."""

    id: int
    url: str
    title: str
    anchors: list[str]
    text: str
    mime: str | None
    collected: bool
    verdict: str | None
    grade: float | None
    relevance: float | None


def stored_index(database: Database, crawl_id: int) -> Index | None:
    query = f"select {', '.join(Index.__annotations__)} from store.searches where crawl_id = %s"
    return database.fetch_one(Index, query, [crawl_id])


@contextmanager
def updating(database: Database, crawl: Crawl) -> Iterator[Update]:
    """Change the index, all or nothing, and one process at a time."""
    with database.transaction():
        database.run("select pg_advisory_xact_lock(%s, %s)", [SEARCH_LOCK, crawl.id])
        if not database.value("select true from store.crawls where id = %s for key share", [crawl.id]):
            raise UserError(f"The crawl {crawl.name!r} was deleted while it was indexed: make it again.")
        database.run(_BEGIN, {"crawl": crawl.id})
        yield Update(database, crawl.id)
        database.run(_END, {"crawl": crawl.id})


class Update:
    """The steps of an update, in their order."""

    def __init__(self, database: Database, crawl_id: int) -> None:
        self._database, self._parameters = database, {"crawl": crawl_id}

    def find_changes(self) -> int:
        """Queue the documents that have changed, and return how many changes there were since all were last queued."""
        for statements in (_CHANGED_PAGES, _ANCHORS, _TOUCHED):
            self._database.run(statements, self._parameters)
        changes = self._database.value(_DESCRIBED, self._parameters)
        query = "update store.searches set drift = drift + %(changes)s where crawl_id = %(crawl)s returning drift"
        return int(self._database.value(query, self._parameters | {"changes": changes}))

    def queue_all(self) -> None:
        self._database.run(_DESCRIBE_ALL, self._parameters)

    def number_queued(self, first: int) -> list[int]:
        """Number the queued documents from `first` on, and return about how many bytes of text each has."""
        return self._database.column(_NUMBER, self._parameters | {"first": first})

    def documents(self, numbers: range) -> list[Document]:
        return self._database.fetch(Document, _DOCUMENTS, [numbers.start, numbers.stop])
