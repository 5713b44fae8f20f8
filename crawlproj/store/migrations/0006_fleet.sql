-- A fleet: which worker has which site. Turns at a server are kept in Redis, which these tables can rebuild.

create table store.workers (
    id bigint primary key,
    crawl_id integer not null,
    name text not null,  -- its machine and process
    started_at timestamptz not null default now(),
    seen_at timestamptz not null default now(),
    servers integer not null default 0,
    pages bigint not null default 0
);

-- Requests made under CLOSESPIDER_PAGECOUNT, by all the workers of a run.
create table store.budgets (
    crawl_id integer primary key,
    spent bigint not null
);

alter table store.sites add worker bigint;
create index sites_by_worker on store.sites (crawl_id, worker) where worker is not null;
create index sites_by_host on store.sites (crawl_id, split_part(origin, ':', 2));

alter table store.crawls add revision integer not null default 0;  -- rises when the seeds or the scope change
