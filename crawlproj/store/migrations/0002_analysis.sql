-- The latest analysis of each crawl. Researchers read the views at the end; docs/analysis.md describes them.

create table store.analyses (
    crawl_id integer primary key,
    analysed_at timestamptz not null,  -- when the crawl was read
    summary json not null
);

create table store.ranks (
    crawl_id integer not null,
    node integer not null,  -- from 0, in the order of the URLs
    id bigint,  -- in store.urls; null for a host or a domain
    pagerank float8, hub float8, authority float8, betweenness float8, surfer_hub float8, surfer_authority float8,
    score float8, focused_pagerank float8, double_focused_pagerank float8, clustering float8, centrality float8,
    x real, y real, in_degree integer, out_degree integer, strong_component integer, weak_component integer,
    community integer, pages integer, bow_tie text, url text not null, title text,
    primary key (crawl_id, node)
);

-- A row of a sparse matrix to a row of the table. Counts are null where each is 1.
create table store.edges (
    crawl_id integer not null,
    node integer not null,
    others integer[] not null,
    counts integer[],
    primary key (crawl_id, node)
);
alter table store.edges alter others set storage external, alter counts set storage external;
create table store.cocitations (like store.edges including all);

create table store.communities (
    crawl_id integer not null,
    community integer not null,
    label text, nodes integer, keywords text, landmark text, x real, y real,
    pagerank float8, pagerank_before float8, change float8,
    primary key (crawl_id, community)
);
create table store.hosts (
    crawl_id integer not null,
    host text, pages integer, links_within bigint, links_in bigint, links_out bigint, pagerank float8, keywords text
);
create table store.host_links (crawl_id integer not null, source text, target text, count bigint);
create table store.keywords (
    crawl_id integer not null,
    host text, community integer, place integer, keyword text, pages integer, score float8
);
create table store.broken_links (
    crawl_id integer not null,
    source text, target text, anchor text, status smallint, error text
);
create table store.distributions (crawl_id integer not null, measure text, value bigint, label text, count bigint);
create table store.influence (
    crawl_id integer not null,
    url text, pagerank float8, pagerank_before float8, change float8
);
create index on store.hosts (crawl_id);
create index on store.host_links (crawl_id);
create index on store.keywords (crawl_id);
create index on store.broken_links (crawl_id);
create index on store.distributions (crawl_id);
create index on store.influence (crawl_id);

create view analyses as
select c.name as crawl, a.analysed_at, a.summary from store.analyses a join store.crawls c on c.id = a.crawl_id;

create view ranks as
select c.name as crawl, url, pagerank, hub, authority, betweenness, surfer_hub, surfer_authority,
    score, focused_pagerank, double_focused_pagerank, in_degree, out_degree, clustering,
    bow_tie, strong_component, weak_component, community, centrality, x, y, title, pages, node
from store.ranks r join store.crawls c on c.id = r.crawl_id;

create view edges as
select c.name as crawl, s.url as source, t.url as target, coalesce(k.count, 1) as count
from store.edges e
join store.crawls c on c.id = e.crawl_id
join store.ranks s on s.crawl_id = c.id and s.node = e.node
cross join unnest(e.others, e.counts) k (node, count)
join store.ranks t on t.crawl_id = c.id and t.node = k.node;

create view cocitations as
select c.name as crawl, a.url as a, b.url as b, k.count
from store.cocitations e
join store.crawls c on c.id = e.crawl_id
join store.ranks a on a.crawl_id = c.id and a.node = e.node
cross join unnest(e.others, e.counts) k (node, count)
join store.ranks b on b.crawl_id = c.id and b.node = k.node;

create view communities as
select c.name as crawl, community, label, nodes, keywords, landmark, x, y, pagerank, pagerank_before, change
from store.communities t join store.crawls c on c.id = t.crawl_id;

create view hosts as
select c.name as crawl, host, pages, links_within, links_in, links_out, pagerank, keywords
from store.hosts t join store.crawls c on c.id = t.crawl_id;

create view host_links as
select c.name as crawl, source, target, count from store.host_links t join store.crawls c on c.id = t.crawl_id;

create view keywords as
select c.name as crawl, host, community, place, keyword, pages, score
from store.keywords t join store.crawls c on c.id = t.crawl_id;

create view broken_links as
select c.name as crawl, source, target, anchor, status, error
from store.broken_links t join store.crawls c on c.id = t.crawl_id;

create view distributions as
select c.name as crawl, measure, value, label, count
from store.distributions t join store.crawls c on c.id = t.crawl_id;

create view influence as
select c.name as crawl, url, pagerank, pagerank_before, change
from store.influence t join store.crawls c on c.id = t.crawl_id;
