-- Several analyses of one crawl, each under a name. The name '' is that of the analysis that was given none.

do $$
declare
    name text;
begin
    foreach name in array '{analyses, ranks, edges, cocitations, communities, hosts, host_links, keywords, broken_links,
        distributions, influence}'::text[]
    loop
        execute format($f$alter table store.%I add analysis text not null default ''$f$, name);
    end loop;
end $$;
alter table store.analyses drop constraint analyses_pkey, add primary key (crawl_id, analysis);
alter table store.ranks drop constraint ranks_pkey, add primary key (crawl_id, analysis, node);
alter table store.edges drop constraint edges_pkey, add primary key (crawl_id, analysis, node);
alter table store.cocitations drop constraint cocitations_pkey, add primary key (crawl_id, analysis, node);
alter table store.communities drop constraint communities_pkey, add primary key (crawl_id, analysis, community);

alter table store.ranks add content_pagerank float8, add content_hub float8, add content_authority float8,
    add links_in bigint, add outside boolean not null default false;
alter table store.links add weights float8[];  -- of an edge list that has any; null where each is 1
alter table store.edges add weights float8[];  -- null where they are the counts
alter table store.edges alter weights set storage external;

create table store.copies (crawl_id integer not null, analysis text not null, url text, original text, reason text);
create table store.years (
    crawl_id integer not null,
    analysis text not null,
    community integer,  -- null for the whole graph
    year integer, pages integer, keywords text
);
create index on store.copies (crawl_id);
create index on store.years (crawl_id);

-- These views hold every analysis.
create schema if not exists named;

create view named.analyses as
select c.name as crawl, analysis, a.analysed_at, a.summary from store.analyses a join store.crawls c on c.id = a.crawl_id;

create view named.ranks as
select c.name as crawl, analysis, url, pagerank, hub, authority, betweenness, surfer_hub, surfer_authority,
    score, focused_pagerank, double_focused_pagerank, in_degree, out_degree, clustering,
    bow_tie, strong_component, weak_component, community, centrality, x, y, title, pages, node,
    content_pagerank, content_hub, content_authority, links_in, outside
from store.ranks r join store.crawls c on c.id = r.crawl_id;

create view named.edges as
select c.name as crawl, e.analysis, s.url as source, t.url as target, coalesce(k.count, 1) as count,
    coalesce(k.weight, k.count, 1) as weight
from store.edges e
join store.crawls c on c.id = e.crawl_id
join store.ranks s on (s.crawl_id, s.analysis, s.node) = (c.id, e.analysis, e.node)
cross join unnest(e.others, e.counts, e.weights) k (node, count, weight)
join store.ranks t on (t.crawl_id, t.analysis, t.node) = (c.id, e.analysis, k.node);

create view named.cocitations as
select c.name as crawl, e.analysis, a.url as a, b.url as b, k.count
from store.cocitations e
join store.crawls c on c.id = e.crawl_id
join store.ranks a on (a.crawl_id, a.analysis, a.node) = (c.id, e.analysis, e.node)
cross join unnest(e.others, e.counts) k (node, count)
join store.ranks b on (b.crawl_id, b.analysis, b.node) = (c.id, e.analysis, k.node);

create view named.communities as
select c.name as crawl, analysis, community, label, nodes, keywords, landmark, x, y, pagerank, pagerank_before, change
from store.communities t join store.crawls c on c.id = t.crawl_id;

create view named.hosts as
select c.name as crawl, analysis, host, pages, links_within, links_in, links_out, pagerank, keywords
from store.hosts t join store.crawls c on c.id = t.crawl_id;

create view named.host_links as
select c.name as crawl, analysis, source, target, count from store.host_links t join store.crawls c on c.id = t.crawl_id;

create view named.keywords as
select c.name as crawl, analysis, host, community, place, keyword, pages, score
from store.keywords t join store.crawls c on c.id = t.crawl_id;

create view named.broken_links as
select c.name as crawl, analysis, source, target, anchor, status, error
from store.broken_links t join store.crawls c on c.id = t.crawl_id;

create view named.distributions as
select c.name as crawl, analysis, measure, value, label, count
from store.distributions t join store.crawls c on c.id = t.crawl_id;

create view named.influence as
select c.name as crawl, analysis, url, pagerank, pagerank_before, change
from store.influence t join store.crawls c on c.id = t.crawl_id;

create view named.copies as
select c.name as crawl, analysis, url, original, reason from store.copies t join store.crawls c on c.id = t.crawl_id;

create view named.years as
select c.name as crawl, analysis, community, year, pages, keywords
from store.years t join store.crawls c on c.id = t.crawl_id;

-- Each has a plain view of the same name, with only the unnamed analysis, so that a query by crawl gets one analysis.
do $$
declare
    name text; columns text;
begin
    for name, columns in
        select table_name, string_agg(quote_ident(column_name), ', ' order by ordinal_position)
        from information_schema.columns where table_schema = 'named' and column_name <> 'analysis' group by 1
    loop
        execute format($f$create or replace view %1$I as select %2$s from named.%1$I where analysis = ''$f$, name, columns);
    end loop;
end $$;
