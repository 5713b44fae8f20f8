-- Steering, the settings that a crawl keeps, and what `status` says of each host.

-- Every change that was made with `steer` or `delete --host`. What is in force follows from reading them in order.
create table store.steering (
    number bigint generated always as identity primary key,
    crawl_id integer,  -- null for all crawls, present and future
    made_at timestamptz not null default now(),
    action text not null,  -- store.steering.Action
    subjects text[] not null,
    seconds double precision,
    reason text
);

create view steering as
select c.name as crawl, s.made_at, s.action, s.subjects, s.seconds, s.reason
from store.steering s left join store.crawls c on c.id = s.crawl_id;

-- The columns are the fields of store.setups.Setup.
create table store.setups (
    crawl_id integer primary key,
    kept jsonb not null,
    in_force jsonb not null,
    source text not null default '',
    overridden jsonb not null default '{}',
    secrets text[] not null default '{}'
);

-- Earlier runs recorded values, and not where each came from. But -s gives strings, and the rest shows by its value.
insert into store.setups (crawl_id, kept, in_force)
select id, coalesce((
    select jsonb_object_agg(key, value) from jsonb_each(settings) where case
        when key ~ '^(CLOSESPIDER_|WORKERS|CONTINUOUS|RETRY_ERRORS|ACCEPT_SITES)' then false
        when key = 'REVISIT_DAYS' and value #>> '{}' ~ '^[0.]*$' then false
        when key = 'USER_AGENT' then value #>> '{}' <> 'crawlproj/' || version
        when key in ('URL_ALLOW', 'URL_DENY') then value not in ('[]', '""', 'null')
        when key = 'KEEP_TEXT' and value = 'true' then true
        when key = 'DOWNLOAD_DELAY' and jsonb_typeof(value) = 'number' then value > '1'
        when key = 'DOWNLOAD_DELAY_JITTER' and jsonb_typeof(value) = 'number' then value > '0'
        when key = 'DELAY_FACTOR' and jsonb_typeof(value) = 'number' then value > '5'
        else jsonb_typeof(value) = 'string' and key !~ '_MODULE$|^(BOT_NAME|SCHEDULER|DOWNLOADER)$|LOOP|LOG_' end
), '{}'), settings
from store.crawls where settings <> '{}';

alter table store.sites add requested_at timestamptz;
update store.sites s set requested_at = n.fetched_at from (
    select u.site_id, max(p.fetched_at) as fetched_at from store.pages p join store.urls u using (id) group by 1
) n where s.id = n.site_id;

alter table store.paces add latest bigint[] not null default '{}';  -- the last pages of the run, newest last
create index pages_with_errors on store.pages (crawl_id) where error is not null or status >= 400;

-- As parsing.urls.host_of, for a URL or an origin.
create function store.host_of(text) returns text language sql immutable parallel safe as $$
    select case when split_part($1, '/', 3) like '[%' then ltrim(split_part(split_part($1, '/', 3), ']', 1), '[')
        else rtrim(split_part(split_part($1, '/', 3), ':', 1), '.') end
$$;
