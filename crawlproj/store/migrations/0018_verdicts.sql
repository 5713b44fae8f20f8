-- Why a page has its verdict, how unfit its subjects are for children, and the verdicts that people have set.

alter table store.pages
    add reason text,
    add unfitness real;  -- from 0 to 1; null for a kept page whose subjects an earlier release did not judge

create table store.rulings (
    crawl_id integer not null,
    target text not null,  -- a URL, or a host with those below it
    verdict text not null,
    primary key (crawl_id, target)
);

create or replace view pages as
select c.name as crawl, u.url, p.status, p.mime, p.size, case when u.depth < 1000000 then u.depth end as depth,
    p.title, p.error, p.fetched_at, p.relevance, p.grade, p.verdict, p.robots,
    coalesce(u.depth >= 1000000, false) as orphan, p.first_fetched_at, p.visits, p.changes,
    p.dale_chall, p.harris_jacobson, p.fry,
    p.canonical, p.language, p.published, p.placeholder, p.role, p.fields,
    p.rendered is true as rendered, p.render_reason, p.render_problem, p.reason
from store.pages p join store.urls u on u.id = p.id join store.crawls c on c.id = p.crawl_id;
