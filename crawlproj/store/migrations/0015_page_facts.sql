-- What a page says of itself, and where on it each link stands. All of it is null for what was stored earlier.

alter table store.pages
    add canonical text,  -- the URL that it declares, normalised; it may be its own, and need not be believable
    add language text,  -- a BCP 47 tag
    add published timestamptz,
    add fields jsonb,  -- the researcher's own: an object, or null if there are none
    add placeholder text,  -- what was served in place of the page: 'soft 404', or 'wall' for a login or a bot check
    add extraction integer,  -- a hash of the settings that said what to read from it; a 304 serves only for the same
    add role text;  -- null for a page to read; 'feed'; 'checked' if CHECK_LINKS only asked whether it exists

create index pages_unread on store.pages (crawl_id) where error is not null and status < 300;

alter table store.page_changes add canonical text, add placeholder text;

-- Bits 8 to 10 of a mark are the link's region (store.regions), or 0 if that is not known.
-- 2048 says that no markup gave the region. Such a link is stored as 'main', and becomes 'nav' or 'footer' if it
-- repeats across its site. store/crawling/site_wide.py rewrites those marks when a run or an ingest ends, so every
-- reader takes the region from the mark alone.
create table store.regions (number smallint primary key, region text not null unique);
insert into store.regions values (1, 'main'), (2, 'nav'), (3, 'header'), (4, 'footer'), (5, 'aside'), (6, 'head');
alter table store.crawls add site_wide_at timestamptz not null default now();  -- those marks allow for earlier pages

insert into store.tags values (12, 'entry'), (13, 'embed'), (14, 'object');  -- an entry is a feed's

alter table store.links add rels text;  -- one a line, up to the last link that has one
alter table store.links alter rels set storage main;
alter table store.link_changes add rel text;

drop function store.pages_at;
create function store.pages_at(integer, timestamptz) returns table (
    id bigint, fetched_at timestamptz, size bigint, status smallint, mime text, title text, error text,
    canonical text, placeholder text, role text
) language sql stable as $$
    with earlier as (
        select distinct on (c.id) c.id, c.fetched_at, c.size, c.status, c.mime, c.title, c.error, c.canonical,
            c.placeholder
        from store.page_changes c where c.crawl_id = $1 and c.changed_at > $2 order by c.id, c.changed_at
    )
    select p.id, case when p.fetched_at <= $2 then p.fetched_at else p.first_fetched_at end,
        p.size, p.status, p.mime, p.title, p.error, p.canonical, p.placeholder, p.role
    from store.pages p
    where p.crawl_id = $1 and p.first_fetched_at <= $2 and not exists (select from earlier e where e.id = p.id)
    union all
    select e.*, p.role from earlier e join store.pages p on p.id = e.id where p.first_fetched_at <= $2
$$;

drop function store.links_at;
create function store.links_at(integer, timestamptz)
returns table (source bigint, target bigint, mark smallint, anchor text, rel text)
language sql stable as $$
    with earlier as (
        select distinct on (c.source, c.target) c.source, c.target, c.mark, c.anchor, c.rel
        from store.link_changes c where c.crawl_id = $1 and c.changed_at > $2
        order by c.source, c.target, c.changed_at
    ), later as (
        select p.id from store.pages p where p.crawl_id = $1 and p.first_fetched_at > $2
    )
    select l.id, k.target, k.mark, coalesce(k.anchor, ''), nullif(k.rel, '')
    from store.links l, unnest(l.targets, l.marks, string_to_array(l.anchors, E'\n'), string_to_array(l.rels, E'\n'))
        k (target, mark, anchor, rel)
    where l.crawl_id = $1 and not exists (select from later where later.id = l.id)
        and not exists (select from earlier e where e.source = l.id and e.target = k.target)
    union all
    select e.* from earlier e where e.mark is not null and not exists (select from later where later.id = e.source)
$$;

create or replace view pages as
select c.name as crawl, u.url, p.status, p.mime, p.size, case when u.depth < 1000000 then u.depth end as depth,
    p.title, p.error, p.fetched_at, p.relevance, p.grade, p.verdict, p.robots,
    coalesce(u.depth >= 1000000, false) as orphan, p.first_fetched_at, p.visits, p.changes,
    p.dale_chall, p.harris_jacobson, p.fry,
    p.canonical, p.language, p.published, p.placeholder, p.role, p.fields,
    p.rendered is true as rendered, p.render_reason, p.render_problem
from store.pages p join store.urls u on u.id = p.id join store.crawls c on c.id = p.crawl_id;

create or replace view links as
select c.name as crawl, s.url as source, t.url as target, coalesce(k.anchor, '') as anchor, g.tag,
    k.mark & 32 <> 0 as nofollow, nullif(k.rel, '') as rel, r.region
from store.links l
join store.crawls c on c.id = l.crawl_id
join store.urls s on s.id = l.id
cross join unnest(l.targets, l.marks, string_to_array(l.anchors, E'\n'), string_to_array(l.rels, E'\n'))
    k (target, mark, anchor, rel)
join store.urls t on t.id = k.target and l.targets @> array[t.id]
join store.tags g on g.number = k.mark & 31
left join store.regions r on r.number = k.mark >> 8 & 7;

drop function links_as_of;
create function links_as_of(crawl text, moment timestamptz)
returns table (source text, target text, anchor text, tag text, nofollow boolean, rel text, region text)
language sql stable as $$
    select s.url, t.url, k.anchor, g.tag, k.mark & 32 <> 0, k.rel, r.region
    from store.crawls c, store.links_at(c.id, $2) k
    join store.urls s on s.id = k.source
    join store.urls t on t.id = k.target
    join store.tags g on g.number = k.mark & 31
    left join store.regions r on r.number = k.mark >> 8 & 7
    where c.name = $1
$$;
