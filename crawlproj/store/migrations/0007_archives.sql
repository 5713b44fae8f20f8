-- What `ingest` keeps of web archives, besides the pages and links.

create table store.archives (
    id bigint primary key,  -- of the file's path, size and time
    crawl_id integer not null,
    path bytea not null,
    resume bigint[] default '{0,0}'  -- the place up to which it is loaded; null once it is loaded whole
);

-- Each time that a page was captured. Archives may come in any order, and a page's history is written from these.
create table store.captures (
    id bigint not null,  -- of the page
    captured_at timestamptz not null,
    rank bigint not null,  -- of two captures at one instant, the higher is kept
    archive_id bigint not null,
    crawl_id integer not null,
    status smallint,
    applied boolean not null,  -- the page and its history allow for it
    place bigint[] not null,  -- of the record: an offset in the file, and one in the unpacked gzip member there
    keys bigint[] not null,  -- hashes of what a revisit record may call it, or of what it calls its original
    head bytea,  -- the HTTP headers of a revisit record, for as long as its original is missing
    state text,  -- the page, as JSON; null for a page's only capture, which store.pages and store.links hold
    primary key (id, captured_at)
);
create index captures_by_crawl on store.captures (crawl_id);
create index captures_to_apply on store.captures (crawl_id, id) where not applied;
create index captures_waiting on store.captures (crawl_id) where head is not null;
