-- Whether a page's scripts were run, and why or why not.
alter table store.pages
    add rendered boolean,
    add render_reason text,  -- a value of items.RenderReason; null for a page without scripts
    add render_problem text;  -- why the page may lack what its scripts would have added

create index on store.pages (crawl_id) where render_problem is not null;
create index on store.pages (crawl_id, fetched_at) where rendered;
