-- The query parameters that a site has shown to be session ids. They are dropped from its links.
create table store.session_ids (
    crawl_id integer not null,
    origin text not null,
    name text not null,
    evidence text not null,  -- what showed it, as `explain` says it
    primary key (crawl_id, origin, name)
);
