-- What a focused crawl has learnt. Clues and lessons are only ever added, so any number of workers can share them,
-- and a method is rebuilt by telling it the lessons again.

create table store.topics (
    crawl_id integer primary key,
    sources jsonb not null,  -- tells whether a later run names the same examples
    examples jsonb not null,  -- each a focus.clues.Example
    negatives jsonb not null
);

-- A link to a URL that was pending when the link was found, with the words around it (focus.clues.Clue).
create table store.clues (
    id bigint not null,  -- of the target
    source bigint not null,
    crawl_id integer not null,
    clue json not null,
    primary key (crawl_id, id, source)
);

-- How a URL turned out, in the order in which the crawl heard.
create table store.lessons (
    id bigint primary key,
    number bigint generated always as identity,
    learner bigint,  -- the worker that fetched the URL, if it knew the clues and so has learnt the lesson already
    crawl_id integer not null,
    relevance double precision not null
);
create index lessons_in_order on store.lessons (crawl_id, number);

-- The words that the method has found to matter most, as the last worker to say so had them.
create table store.words (
    crawl_id integer primary key,
    words jsonb not null
);
