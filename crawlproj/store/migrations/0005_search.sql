-- Search. Each crawl's index is a table of its own, search.crawl_ID, made on demand (store/documents.py).

create schema if not exists search;

-- English stems with no stop words, so that "to be or not to be" and the short words of other languages are found.
create text search dictionary search.stems (template = snowball, language = english);
create text search configuration search.words (copy = pg_catalog.english);
alter text search configuration search.words alter mapping replace pg_catalog.english_stem with search.stems;

-- Text without accents and ligatures.
create function search.folded(text) returns text language sql immutable as $$
    select case when octet_length($1) = length($1) then $1
        else regexp_replace(normalize($1, nfkd), '[\u0300-\u036f]', '', 'g') end
$$;

-- The parser would take os.path for one word and drop <table> as a tag, so punctuation becomes space first.
create function search.vector(text) returns tsvector language sql immutable as $$
    select to_tsvector('search.words', regexp_replace(search.folded(coalesce($1, '')), '[-./<>@&~+]', ' ', 'g'))
$$;

create table store.searches (
    crawl_id integer primary key,
    read_at timestamptz not null,  -- when the crawl was read
    built_at timestamptz not null,
    documents integer not null,
    files integer not null,  -- the documents that are collected images, audio or video
    graded boolean not null,  -- some document has a grade or a verdict
    judged boolean not null  -- some document has a relevance
);

create function store.drop_search() returns trigger language plpgsql as $$
begin
    execute format('drop table if exists search.%I', 'crawl_' || old.crawl_id);
    return null;
end $$;
create trigger drop_search after delete on store.searches for each row execute function store.drop_search();
