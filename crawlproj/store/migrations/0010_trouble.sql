-- Trouble with a whole site, which is kept apart from the outcomes of its pages.
alter table store.sites
    add trouble text,  -- in words; null while the site answers well
    add trouble_since timestamptz,
    add parked_on text;  -- the crowded server on which it waits for a place
update store.sites set trouble = set_aside, trouble_since = now() where waiting and set_aside is not null;
create index sites_in_trouble on store.sites (crawl_id, origin) where trouble is not null;
create index sites_parked on store.sites (crawl_id, parked_on, priority desc, depth, resume_at) where parked_on is not null;

create index pages_failed on store.pages (crawl_id) where failed;

alter table store.pauses add stored_at timestamptz;  -- a time in the future shows that the clock was ahead
