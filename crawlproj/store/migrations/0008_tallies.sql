-- Running totals, so that `status` takes no longer for a large crawl than for a small one.
--
-- Triggers count what is inserted and updated. Code that deletes pages or links subtracts them itself (store/pages.py):
-- a trigger would copy the whole of a crawl that is being deleted to a temporary file.

create table store.tallies (
    crawl_id integer,
    subject text,  -- 'urls', 'pages' or 'links'
    kind text,  -- a URL's outcome; 'error' or 'sound' for a page; 'all' for links
    count bigint not null,
    primary key (crawl_id, subject, kind)
) with (fillfactor = 20);

create function store.page_kind(status smallint, error text) returns text language sql immutable as $$
    select case when error is not null or status >= 400 then 'error' else 'sound' end
$$;

do $$
declare
    subject text; kind text; amount text; rows text; event text;
begin
    for subject, kind, amount in values
        ('urls', 'outcome', '1'), ('pages', 'store.page_kind(status, error)', '1'), ('links', $k$'all'$k$, 'cardinality(marks)')
    loop
        execute format('lock store.%I in share row exclusive mode', subject);
        execute format(
            'insert into store.tallies select crawl_id, %1$L, %2$s::text, sum(%3$s) from store.%1$I group by 1, 3',
            subject, kind, amount
        );
        foreach event in array '{insert, update}'::text[] loop
            rows := format('select crawl_id, %s::text as kind, %s as amount from new_rows', kind, amount);
            if event = 'update' then
                rows := rows || format(' union all select crawl_id, %s, -%s from old_rows', kind, amount);
            end if;
            execute format(
                $f$create function store.tally_%1$s_%2$s() returns trigger language plpgsql as $body$ begin
                    insert into store.tallies as t select crawl_id, %1$L, kind, sum(amount) from (%3$s) changes
                    group by 1, 3 having sum(amount) <> 0
                    on conflict (crawl_id, subject, kind) do update set count = t.count + excluded.count;
                    return null;
                end $body$;
                create trigger tally_%2$s after %2$s on store.%1$I referencing %4$s new table as new_rows
                for each statement execute function store.tally_%1$s_%2$s()$f$,
                subject, event, rows, case event when 'update' then 'old table as old_rows' end
            );
        end loop;
    end loop;
end $$;

-- The pages of the run, each of which counts for less as it ages. Those of the last minute count most.
create table store.paces (
    crawl_id integer primary key,
    counted_at timestamptz not null,
    pages double precision not null
);

create function store.faded(since timestamptz) returns double precision language sql stable as $$
    select exp(-least(greatest(extract(epoch from now() - since)::float, 0) / 60, 50))
$$;
