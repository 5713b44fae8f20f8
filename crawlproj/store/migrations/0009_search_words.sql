-- Text without accents and ligatures. Each character of Chinese or Japanese becomes a word, and so a run a phrase.
-- `normalize` is slow, and would leave alone the common signs, dashes, quotation marks and arrows.
create or replace function search.folded(text) returns text language sql immutable parallel safe as $$
    select case when octet_length($1) = length($1)
            or $1 !~ '[^\u0001-\u007f\u00a7\u00a9\u00ab\u00ae\u00b0\u00b6\u00b7\u00bb\u2012-\u2015\u2018-\u2022\u2190-\u2193]'
        then $1 else regexp_replace(
            regexp_replace(normalize($1, nfkd), '[\u0300-\u036f]', '', 'g'),
            '[\u3041-\u3096\u309d-\u30fa\u30fc-\u30ff\u3400-\u9fff][\u3099\u309a]?', '_\&_', 'g'
        ) end
$$;
alter function search.vector(text) parallel safe;

delete from store.searches;  -- the next search of each crawl builds its index again
