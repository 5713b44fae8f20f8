"""An index that is brought up to date answers as one that is built anew, and reads only what changed."""

import random

import pytest

from crawlproj.search import indexing, segments
from crawlproj.store.crawling.pages import forget_pages
from crawlproj.store.crawls import get_crawl
from crawlproj.store.encoding import row_id
from tests.search.test_search import A, B, find, store, urls

WORDS = ["heron", "crane", "stork", "ibis", "egret", "rail"]


@pytest.fixture
def indexed(monkeypatch):
    """The URLs of the documents that have been indexed."""
    seen, invert = [], segments.invert

    def noting(documents, first):
        seen.extend(document.url for document in documents)
        return invert(documents, first)

    monkeypatch.setattr(segments, "invert", noting)
    return seen


def replace(database, pages):
    """None takes a page away."""
    crawl = get_crawl(database, "test")
    forget_pages(database, crawl.id, "id = any(%(ids)s)", ids=[row_id(crawl.id, url) for url in pages])
    store(database, {url: page for url, page in pages.items() if page})


def test_only_what_changed_is_indexed_again_until_much_has(database, indexed):
    pages = {f"{A}{n}": {"text": "heron", "links": {A: "home", f"{A}{n + 1}": "next"}} for n in range(40)}
    store(database, pages | {A: {"title": "Birds"}})
    assert find(database, "heron").total == 40
    indexed.clear()
    database.run("update store.pages set fetched_at = now(), visits = 2; update store.crawls set updated_at = now()")
    assert (find(database, "heron").total, indexed) == (40, [])

    replace(database, {f"{A}3": {"text": "crane", "links": {A: "home", f"{A}4": "stork"}}, B: pages[f"{A}7"]})
    assert (urls(database, "crane"), urls(database, "stork")) == ([f"{A}3"], [f"{A}4"])
    assert sorted(indexed) == [f"{A}3", f"{A}4", B]

    indexed.clear()
    replace(database, {f"{A}{n}": {"text": "ibis"} for n in range(10, 20)})
    assert (find(database, "ibis").total, len(indexed)) == (10, 42)
    assert database.value("select count(*) from search.segments") == 1


def test_updates_agree_with_a_new_index(database, monkeypatch):
    monkeypatch.setattr(indexing, "MOST_DRIFT", 100)
    chance, addresses = random.Random(2), [f"{A}{n}" for n in range(30)]

    def page():
        links = {url: chance.choice(["", *WORDS]) for url in chance.sample(addresses, 3)}
        robots = chance.choice([None, None, None, "noserve", "noarchive", "noimageclick", "noimageindex"])
        text = {"text": " ".join(chance.choices(WORDS, k=2)), "links": links, "robots": robots}
        moved, image = {"status": 301, "links": {chance.choice(addresses): ""}}, {"mime": "image/png", "file": "x"}
        return chance.choice([text, text, text, text, moved, image, image, {"status": 404}, None])

    def answers():
        queries = ["", *WORDS, '"heron crane"', "ibis -rail"]
        return [{result.details for result in find(database, words, 100).results} for words in queries]

    store(database, {url: {"title": "Bird"} for url in addresses})
    replace(database, {url: page() for url in addresses})
    for _ in range(8):
        for _ in range(2):
            find(database, "")
            replace(database, {url: page() for url in chance.sample(addresses, 4)})
        updated = answers()
        assert database.value("select count(*) from search.segments") > 1
        database.run("delete from store.searches")
        assert updated == answers()


def test_a_pages_anchors_expire_with_it(database):
    soon = database.value("""select to_char(now() + interval '1 hour', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')""")
    store(database, {A: {"robots": f"unavailable_after:{soon}", "links": {B: "heron"}}, B: {}})
    assert urls(database, "heron") == [B]
    assert database.value("select expires_at = %s from store.searches", [soon])
    database.run("update store.pages set robots = 'unavailable_after:2001-01-01T00:00:00Z' where robots is not null")
    database.run("update store.searches set expires_at = '2001-01-01'")
    assert urls(database, "heron") == []
