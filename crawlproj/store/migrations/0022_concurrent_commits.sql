-- Each connection counts in rows of its own, so that workers that commit at the same time do not wait for each other.
-- A total is the sum over the writers. The start of a run merges the tallies into those of writer 0.

alter table store.tallies add writer integer not null default 0;
alter table store.tallies alter writer set default pg_backend_pid(),
    drop constraint tallies_pkey, add constraint tallies_pkey primary key (crawl_id, subject, kind, writer);

alter table store.paces add writer integer not null default 0;
alter table store.paces alter writer set default pg_backend_pid(),
    drop constraint paces_pkey, add constraint paces_pkey primary key (crawl_id, writer);

do $$
declare
    counter oid;
begin
    for counter in select oid from pg_proc where pronamespace = 'store'::regnamespace and proname like 'tally\_%' loop
        execute replace(
            pg_get_functiondef(counter), 'on conflict (crawl_id, subject, kind)', 'on conflict on constraint tallies_pkey'
        );
    end loop;
end $$;
