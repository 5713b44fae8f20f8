"""The migrations, and what the schema counts and indexes."""

import pytest

from crawlproj.errors import UserError
from crawlproj.items import ORPHAN_DEPTH
from crawlproj.store.crawls import ensure_crawl
from crawlproj.store.database import Database, migrations
from crawlproj.store.encoding import TAGS
from crawlproj.store.queries.lookups import add_lookup_indexes
from crawlproj.store.queries.status import Counts, counts


def test_every_migration_is_applied_and_a_newer_database_is_refused(database):
    assert [row.number for row in database.rows("select number from store.migrations order by 1")] == list(migrations())
    database.run("insert into store.migrations values (9999)")
    with pytest.raises(UserError, match="newer crawlproj"):
        Database(database.url)


def test_a_database_from_before_the_tallies_gains_them(database_url, monkeypatch):
    with Database(database_url) as empty:
        empty.run("drop schema store, search, public cascade; create schema public")
    with monkeypatch.context() as patch:
        earlier = {number: sql for number, sql in migrations().items() if number < 8}
        patch.setattr("crawlproj.store.database.migrations", lambda: earlier)
        with Database(database_url) as old:
            old.run("""
                insert into store.urls (id, site_id, crawl_id, outcome, url)
                values (1, 0, 1, 'fetched', 'a'), (2, 0, 1, 'fetched', 'b'),
                    (3, 0, 1, 'pending', 'c'), (4, 0, 1, 'scope', 'd');
                insert into store.pages (id, crawl_id, first_fetched_at, fetched_at, status)
                values (1, 1, now(), now(), 200), (2, 1, now(), now(), 404);
                insert into store.links values (1, 1, '{2, 3, 4}', '{0, 0, 0}', '')""")
    with Database(database_url) as new:
        assert counts(new, 1) == Counts(pages=2, errors=1, links=3, pending=1, skipped={"scope": 1}, rate=0)


def test_the_rate_is_that_of_the_last_minute_or_so(database):
    crawl = ensure_crawl(database, "test", "domain", {})
    database.run("update store.crawls set started_at = now() - interval '1 hour'")
    database.run("insert into store.paces values (%s, now(), 600)", [crawl.id])
    assert counts(database, crawl.id).rate == pytest.approx(10, rel=0.1)
    database.run("update store.paces set counted_at = now() - interval '30 days'")
    assert counts(database, crawl.id).rate == pytest.approx(0)


def test_the_schema_and_the_code_agree_on_their_numbers(database):
    assert tuple(row.tag for row in database.rows("select tag from store.tags order by number")) == TAGS
    assert f"depth < {ORPHAN_DEPTH})" in database.value("select pg_get_viewdef('pages')")


def test_with_the_lookup_indexes_who_links_here_scans_no_table(database):
    database.run("""
        insert into store.crawls (name, spider, version) values ('c', 'domain', '0');
        insert into store.urls (id, site_id, crawl_id, outcome, url)
        select n, 0, 1, 'fetched', 'http://a.test/' || n from generate_series(1, 20000) n;
        insert into store.links select n, 1, array[n % 20000 + 1], '{0}', '' from generate_series(1, 20000) n""")
    for _ in range(2):
        add_lookup_indexes(database)
    question = "select source from links where crawl = 'c' and target = 'http://a.test/7'"
    assert database.value(question) == "http://a.test/6"
    plan = "\n".join(row[0] for row in database.rows(f"explain {question}"))
    assert "links_by_target" in plan
    assert "urls_by_url" in plan
