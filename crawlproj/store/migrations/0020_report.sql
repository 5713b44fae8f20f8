-- What the report needs to say why a run failed, what revisits changed, and which hosts are outside the crawl.

alter table store.crawls add failure text,  -- the sentence with which the last run failed
    add revisited_at timestamptz;  -- when a page was first due again
alter table store.hosts add outside boolean not null default false;

update store.crawls c set revisited_at = p.first - interval '1 microsecond'
from (select crawl_id, min(fetched_at) as first from store.pages where visits > 1 group by 1) p
where p.crawl_id = c.id and c.ending is distinct from 'ingested';
