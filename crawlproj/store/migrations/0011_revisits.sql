-- What a revisit must know of the last whole answer, before it may accept a 304 in its place.
alter table store.pages
    add meta_robots text,  -- the directives of its meta tags alone; null if `robots` has no others
    add text_sought boolean,  -- it was read with KEEP_TEXT, so any text that it has and allows is stored
    add warc_record text;  -- the fields of items.WarcRecord, separated by spaces

-- Seeds given without a scheme, as http URLs. Each joins `seeds` once its scheme has been chosen.
alter table store.crawls add bare_seeds text[] not null default '{}';
