-- The record of every crawl. Researchers read the views at the end; docs/tables.md describes them.

create table store.crawls (
    id integer generated always as identity primary key,
    name text not null unique,
    spider text not null,
    arguments jsonb not null default '{}',  -- those that define the crawl, and may not change
    seeds text[] not null default '{}',
    domains text[],  -- null for the open web
    adopted text[] not null default '{}',  -- domains that a seed's redirect added
    rules jsonb not null default '{}',  -- how each rule was set when it last judged the skipped URLs
    settings jsonb not null default '{}',
    version text not null,
    created_at timestamptz not null default now(),
    started_at timestamptz not null default now(),
    updated_at timestamptz not null default now(),
    measured_at timestamptz not null default now(),  -- depths allow for the links lost before this time
    ending text  -- why the last run ended; null while it runs, and after a crash
);

-- Every id is a 64-bit hash of a string and its crawl, so writers share no allocator and joins need one column.

-- A site is a scheme, host and port: the unit of robots.txt and of the frontier's queues.
create table store.sites (
    id bigint primary key,
    crawl_id integer not null,
    origin text not null,
    waiting boolean not null default true,  -- it may have pending URLs
    priority real not null default 0,  -- with depth, the rank of its best pending URL
    depth integer not null default 0,
    pages bigint not null default 0,
    requests bigint not null default 0,
    seconds double precision not null default 0,  -- spent on those requests
    failures integer not null default 0,  -- in a row
    resume_at timestamptz not null default now(),  -- not to be taken up before this time
    set_aside text  -- why; null if it only waits for a crowded server
);
create index sites_by_crawl on store.sites (crawl_id);
create index sites_waiting on store.sites (crawl_id, priority desc, depth, resume_at) where waiting;

create table store.robots (
    id bigint primary key,  -- of the site
    crawl_id integer not null,
    fetched_at timestamptz not null,
    crawl_delay double precision not null,
    body bytea not null
);

create table store.sitemaps (
    id bigint primary key,
    crawl_id integer not null,
    fetched_at timestamptz not null,
    entries integer not null,
    error text
);

-- Long pauses that a server or a host is owed. They outlast the run, and hold for every crawl.
create table store.pauses (
    name text primary key,
    until timestamptz not null
);

create table store.urls (
    id bigint primary key,
    site_id bigint not null,
    parent bigint,  -- the URL before it on a shortest path
    crawl_id integer not null,
    depth integer,  -- null until a link that is followed reaches it; from 1,000,000 up, counted from a sitemap
    priority real not null default 0,
    kind smallint not null default 1,  -- items.Kind
    hops smallint not null default 0,  -- redirects in a row that led to it
    tries smallint not null default 0,
    listed boolean not null default false,  -- in a sitemap
    outcome text not null,  -- 'pending', 'fetched', or the reason why it is skipped
    url text not null,
    detail text,
    request jsonb  -- what a plain scrapy.Request holds besides its URL
);
create index urls_pending on store.urls (site_id, priority desc, depth, tries) where outcome = 'pending';
create index urls_by_outcome on store.urls (crawl_id, outcome);

create table store.pages (
    id bigint primary key,
    first_fetched_at timestamptz not null,
    fetched_at timestamptz not null,
    size bigint,
    digest bigint,  -- of the visible content
    crawl_id integer not null,
    visits integer not null default 1,
    changes integer not null default 0,
    status smallint,
    failed boolean not null default false,  -- the last visit failed in a way that may pass
    mime text,
    title text,
    error text,
    robots text,  -- its directives, separated by spaces
    etag text,
    last_modified text,
    file text,  -- under FILES_STORE
    relevance real,
    grade real,
    verdict text,
    dale_chall real,
    harris_jacobson real,
    fry real
);
create index pages_by_crawl on store.pages (crawl_id);

-- One row holds all the links of a page, in three lists of equal length.
-- A mark is a tag's number (store.tags) plus 32 if nofollow, 64 if followed, 128 for a style sheet, icon or the like.
create table store.links (
    id bigint primary key,  -- of the source
    crawl_id integer not null,
    targets bigint[] not null,
    marks smallint[] not null,
    anchors text not null  -- one a line
);
create index links_by_crawl on store.links (crawl_id);
alter table store.links alter targets set storage main, alter marks set storage main, alter anchors set storage main;

-- The main text of a page, where the crawl keeps it.
create table store.texts (
    id bigint primary key,
    crawl_id integer not null,
    text text not null
);
create index texts_by_crawl on store.texts (crawl_id);

create table store.tags (number smallint primary key, tag text not null unique);
insert into store.tags values
    (0, 'a'), (1, 'area'), (2, 'link'), (3, 'frame'), (4, 'iframe'), (5, 'redirect'), (6, 'refresh'),
    (7, 'img'), (8, 'video'), (9, 'audio'), (10, 'source'), (11, 'request');

-- History holds what each change replaced, so an unchanged page costs nothing.
create table store.page_changes (
    id bigint not null,
    changed_at timestamptz not null,
    fetched_at timestamptz not null,
    size bigint,
    crawl_id integer not null,
    status smallint,
    mime text,
    title text,
    error text
);
create index page_changes_by_time on store.page_changes (crawl_id, changed_at);

create table store.link_changes (
    source bigint not null,
    target bigint not null,
    changed_at timestamptz not null,
    crawl_id integer not null,
    mark smallint,  -- null: there was no such link before
    anchor text
);
create index link_changes_by_time on store.link_changes (crawl_id, changed_at);

-- The pages of a crawl as they stood at a time; 'infinity' is now.
create function store.pages_at(integer, timestamptz)
returns table (id bigint, fetched_at timestamptz, size bigint, status smallint, mime text, title text, error text)
language sql stable as $$
    with earlier as (
        select distinct on (c.id) c.id, c.fetched_at, c.size, c.status, c.mime, c.title, c.error
        from store.page_changes c where c.crawl_id = $1 and c.changed_at > $2 order by c.id, c.changed_at
    )
    select p.id, case when p.fetched_at <= $2 then p.fetched_at else p.first_fetched_at end,
        p.size, p.status, p.mime, p.title, p.error
    from store.pages p
    where p.crawl_id = $1 and p.first_fetched_at <= $2 and not exists (select from earlier e where e.id = p.id)
    union all
    select e.* from earlier e join store.pages p on p.id = e.id where p.first_fetched_at <= $2
$$;

-- The links of a crawl as they stood at a time; 'infinity' is now.
create function store.links_at(integer, timestamptz)
returns table (source bigint, target bigint, mark smallint, anchor text)
language sql stable as $$
    with earlier as (
        select distinct on (c.source, c.target) c.source, c.target, c.mark, c.anchor
        from store.link_changes c where c.crawl_id = $1 and c.changed_at > $2
        order by c.source, c.target, c.changed_at
    ), later as (
        select p.id from store.pages p where p.crawl_id = $1 and p.first_fetched_at > $2
    )
    select l.id, k.target, k.mark, coalesce(k.anchor, '')
    from store.links l, unnest(l.targets, l.marks, string_to_array(l.anchors, E'\n')) k (target, mark, anchor)
    where l.crawl_id = $1 and not exists (select from later where later.id = l.id)
        and not exists (select from earlier e where e.source = l.id and e.target = k.target)
    union all
    select e.* from earlier e where e.mark is not null and not exists (select from later where later.id = e.source)
$$;

create view crawls as
select name as crawl, spider, seeds, domains || adopted as domains, arguments, settings, version,
    created_at, started_at, updated_at, ending
from store.crawls;

create view urls as
select c.name as crawl, u.url,
    case when u.outcome in ('pending', 'fetched') then u.outcome else 'skipped' end as outcome,
    case when u.outcome not in ('pending', 'fetched') then u.outcome end as reason,
    u.detail, case when u.depth < 1000000 then u.depth end as depth
from store.urls u join store.crawls c on c.id = u.crawl_id;

create view pages as
select c.name as crawl, u.url, p.status, p.mime, p.size, case when u.depth < 1000000 then u.depth end as depth,
    p.title, p.error, p.fetched_at, p.relevance, p.grade, p.verdict, p.robots,
    coalesce(u.depth >= 1000000, false) as orphan, p.first_fetched_at, p.visits, p.changes,
    p.dale_chall, p.harris_jacobson, p.fry
from store.pages p join store.urls u on u.id = p.id join store.crawls c on c.id = p.crawl_id;

-- The containment test repeats the join, so that a question about one target can use an index (store/lookups.py).
create view links as
select c.name as crawl, s.url as source, t.url as target, coalesce(k.anchor, '') as anchor, g.tag,
    k.mark & 32 <> 0 as nofollow
from store.links l
join store.crawls c on c.id = l.crawl_id
join store.urls s on s.id = l.id
cross join unnest(l.targets, l.marks, string_to_array(l.anchors, E'\n')) k (target, mark, anchor)
join store.urls t on t.id = k.target and l.targets @> array[t.id]
join store.tags g on g.number = k.mark & 31;

create view texts as
select c.name as crawl, u.url, t.text
from store.texts t join store.urls u on u.id = t.id join store.crawls c on c.id = t.crawl_id;

create function pages_as_of(crawl text, moment timestamptz)
returns table (
    url text, status smallint, mime text, size bigint, depth integer, title text, error text, fetched_at timestamptz
) language sql stable as $$
    select u.url, p.status, p.mime, p.size, case when u.depth < 1000000 then u.depth end, p.title, p.error, p.fetched_at
    from store.crawls c, store.pages_at(c.id, $2) p join store.urls u on u.id = p.id where c.name = $1
$$;

create function links_as_of(crawl text, moment timestamptz)
returns table (source text, target text, anchor text, tag text, nofollow boolean)
language sql stable as $$
    select s.url, t.url, k.anchor, g.tag, k.mark & 32 <> 0
    from store.crawls c, store.links_at(c.id, $2) k
    join store.urls s on s.id = k.source
    join store.urls t on t.id = k.target
    join store.tags g on g.number = k.mark & 31
    where c.name = $1
$$;

-- A file and each page that led to it, through any redirects.
create view media as
select c.name as crawl, u.url, p.mime as type, p.size, f.alt, s.url as source, p.file as path
from store.crawls c cross join lateral (
    with recursive followed as (
        select l.id as source, k.target, coalesce(k.anchor, '') as alt, k.mark & 31 = 5 as redirect
        from store.links l, unnest(l.targets, l.marks, string_to_array(l.anchors, E'\n')) k (target, mark, anchor)
        where l.crawl_id = c.id and k.mark & 64 <> 0
    ), ways (file, url) as (
        select id, id from store.pages where crawl_id = c.id and file is not null
        union
        select w.file, k.source from ways w join followed k on k.target = w.url and k.redirect
    ), shown as (
        select distinct on (w.file, k.source) w.file, k.source, k.alt
        from ways w join followed k on k.target = w.url and not k.redirect order by w.file, k.source, k.alt desc
    )
    select w.file, shown.source, shown.alt from ways w left join shown using (file) where w.file = w.url
) f
join store.pages p on p.id = f.file
join store.urls u on u.id = f.file
left join store.urls s on s.id = f.source;
