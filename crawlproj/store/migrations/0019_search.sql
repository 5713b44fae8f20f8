-- The search index becomes an inverted index with positions, which is brought up to date and not built anew.
-- The first search of each crawl fills these tables (store/search/).

delete from store.searches;
drop table store.searches;
drop function search.vector, search.folded;
drop text search configuration search.words;
drop text search dictionary search.stems;

create table store.searches (
    crawl_id integer primary key references store.crawls on delete cascade,
    read_at timestamptz not null,  -- when the crawl was read
    built_at timestamptz not null,
    expires_at timestamptz,  -- the next unavailable_after of a page
    drift integer not null,  -- the changes since PageRank was computed
    graded boolean not null,  -- some document has a grade
    judged boolean not null,  -- some document has a relevance
    has_text boolean not null,
    replaced integer[] not null  -- the numbers in segments whose documents have since changed or gone
);

-- Each page as it was last read. What differs from it has changed, and its old links say which anchors to take back.
create table search.pages (
    id bigint primary key,
    signature bigint not null,  -- of all that is indexed of the page itself
    crawl_id integer not null,
    links_version text,
    targets bigint[],  -- null if its links may not be searched
    marks smallint[],
    anchors text,
    captions text
);
create index on search.pages (crawl_id);
alter table search.pages alter targets set storage external, alter anchors set storage external;

create table search.anchors (
    target bigint,
    anchor text collate "C",
    crawl_id integer not null,
    uses integer not null,
    primary key (target, anchor)
);
create index on search.anchors (crawl_id);

-- The pages and files that may appear in results.
create table search.documents (
    id bigint primary key,
    signature bigint not null,  -- of the page and its anchors
    source bigint,  -- for a file, the page that allows most of those that permit it
    via bigint,  -- the URL that this page links to, which is the file or redirects to it
    crawl_id integer not null,
    number integer not null,  -- in the segments
    no_click boolean not null,  -- one of those pages says NOIMAGECLICK
    label text,  -- the file's alt text on that page, or else its caption
    anchors text[]
);
create index on search.documents (crawl_id);

-- A segment is a run of numbered documents that were indexed together. search/segments.py has the layout of the bytes.
create table search.segments (
    crawl_id integer,
    first integer,  -- the number of its first document
    documents bytea not null,
    primary key (crawl_id, first)
);
alter table search.segments alter documents set storage external;

-- Where a word stands in a segment. A tag, such as 'host example.edu', is its own stem and has documents alone.
create table search.postings (
    crawl_id integer not null,
    segment integer not null,
    stem text collate "C" not null,
    word text collate "C" not null,
    documents bytea not null,
    counts bytea not null,
    positions bytea not null
);
create index on search.postings (crawl_id, stem);
alter table search.postings
    alter documents set storage external, alter counts set storage external, alter positions set storage external;

create or replace function store.drop_search() returns trigger language plpgsql as $$
begin
    delete from search.pages where crawl_id = old.crawl_id;
    delete from search.anchors where crawl_id = old.crawl_id;
    delete from search.documents where crawl_id = old.crawl_id;
    delete from search.segments where crawl_id = old.crawl_id;
    delete from search.postings where crawl_id = old.crawl_id;
    return null;
end $$;
create trigger drop_search after delete on store.searches for each row execute function store.drop_search();

-- What else a page says of an embedded file: its caption and further alt texts. One a line, as `rels`.
alter table store.links add captions text;
