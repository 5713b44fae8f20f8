"""Search on crawls that are written straight into the store."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.errors import UserError
from crawlproj.search.indexing import fresh_index
from crawlproj.search.results import search
from crawlproj.search.snippets import LENGTH, best_passage, candidate_words
from crawlproj.store.crawls import delete_crawl, ensure_crawl, get_crawl
from crawlproj.store.encoding import row_id
from crawlproj.store.queries.neighbours import page_record
from crawlproj.store.search import documents, matches
from crawlproj.store.search.matches import Filters


def store(database, pages):
    """`pages` maps a URL to columns of store.pages, and to its `text` and `links`, a dict of anchors."""
    crawl = ensure_crawl(database, "test", "domain", {})
    for url, given_columns in pages.items():
        key, columns = [row_id(crawl.id, url), crawl.id], {"status": 200, "mime": "text/html", **given_columns}
        text, links = columns.pop("text", None), columns.pop("links", {})
        database.run(
            "insert into store.urls (id, crawl_id, site_id, outcome, url) values (%s, %s, 0, 'fetched', %s)",
            [*key, url],
        )
        database.run(
            f"insert into store.pages (id, crawl_id, first_fetched_at, fetched_at, {', '.join(columns)})"
            f" values (%s, %s, now(), now(){', %s' * len(columns)})",
            [*key, *columns.values()],
        )
        if text:
            database.run("insert into store.texts values (%s, %s, %s)", [*key, text])
        if links:
            marks = [5 if columns["status"] == 301 else 64] * len(links)
            row = [*key, [row_id(crawl.id, target) for target in links], marks, "\n".join(links.values())]
            database.run("insert into store.links values (%s, %s, %s, %s, %s)", row)
    database.run("update store.crawls set updated_at = now()")


def find(database, words, limit=10, **filters):
    index = fresh_index(database, get_crawl(database, "test"), progress=False)
    return search(database, index, words, Filters(**filters), limit)


def urls(database, words, limit=10, **filters):
    return [result.url for result in find(database, words, limit, **filters).results]


A, B, C, D = (f"http://{host}.uni.test/" for host in "abcd")


def test_titles_count_most_then_anchors_through_redirects_then_text(database):
    store(database, {
        A: {"title": "Other", "text": "Some herons nest here."},
        B: {"title": "Herons"},
        C: {"title": "Other"},
        D: {"links": {A: "", B: "", f"{D}old": "the heron"}},
        f"{D}old": {"status": 301, "links": {f"{D}older": ""}},
        f"{D}older": {"status": 301, "links": {C: ""}},
    })  # fmt: skip
    assert urls(database, "heron") == [B, C, A]
    assert find(database, "heron").results[2].snippet == [("Some ", False), ("herons", True), (" nest here.", False)]


def test_chinese_and_japanese_words_are_found_within_their_sentences(database):
    store(database, {
        A: {"text": "我们在北京大学学习Python编程。"},
        B: {"text": "北方的学生去南京上大学。"},
        C: {"title": "東京のガイドブック"},
        D: {"title": "カイト"},
    })  # fmt: skip
    assert urls(database, "北京") == urls(database, "python") == urls(database, "Python编程") == [A]
    assert sorted(urls(database, "大学")) == [A, B]
    assert urls(database, "大学 -北京") == [B]
    assert urls(database, "ガイド") == urls(database, "ｶﾞｲﾄﾞ 東京") == [C]
    marked = [piece for piece, is_match in find(database, "北京 python").results[0].snippet if is_match]
    assert marked == ["北京", "Python"]


def test_pagerank_decides_between_equal_matches(database):
    store(database, {A: {"title": "Herons"}, B: {"title": "Herons"}, C: {"links": {B: ""}}})
    assert urls(database, "herons") == [B, A]


def test_words_are_found_as_people_type_them(database):
    store(database, {
        A: {"title": "Café <table> os.path", "text": "To be or not to be. E-mail about Python 3.11, it's ПТИЦЫ"},
        B: {"title": "A path to an OS", "text": "A cafe with a tab"},
    })  # fmt: skip
    for words in ("os.path", "table", "<table>", '"not to be"', "e-mail", "3.11", "птицы", "path -tab", "the e-mail"):
        assert urls(database, words) == [A], words
    for words in ("CAFE", "café", "paths", "tab or table", "os\0 path", "path' & (os:*"):
        assert sorted(urls(database, words)) == [A, B], words
    for words, filters in [
        ("-path", {}),
        ("?!", {}),
        ("x" * 301, {}),
        ("a", {"max_grade": float("nan")}),
        ("a", {"host": "a b"}),
    ]:
        with pytest.raises(UserError):
            find(database, words, **filters)


def test_directives_hold_even_before_the_index_is_renewed(database):
    plain = {"title": "Herons", "text": "Herons wade."}
    hidden = [{"robots": "noindex"}, {"robots": "noserve"}, {"verdict": "offensive"}, {"status": 404}]
    store(
        database,
        {A: plain, B: plain | {"robots": "noarchive"}} | {f"{C}{n}": plain | why for n, why in enumerate(hidden)},
    )
    assert {result.url: bool(result.snippet) for result in find(database, "herons").results} == {A: True, B: False}
    database.run("update store.pages set robots = 'noserve' where robots is null")
    assert urls(database, "herons") == [B]


def test_snippets_are_no_longer_than_the_page_allows(database):
    text = "Many birds live by the lake. " * 9 + "Herons wade in it. " + "Ducks swim there too. " * 9
    limits = {A: "nosnippet", B: "noimageclick max-snippet:0", C: "max-snippet:40", D: "max-snippet:5000"}
    store(database, {url: {"text": text, "robots": robots} for url, robots in limits.items()})
    snippets = {r.url: "".join(piece for piece, _ in r.snippet) for r in find(database, "herons").results}
    assert (snippets[A], snippets[B]) == ("", "")
    assert "Herons wade" in snippets[C]
    assert len(snippets[C]) <= 40 < len(snippets[D])
    crawl = get_crawl(database, "test")
    assert [url for url in limits if page_record(database, row_id(crawl.id, url)).text] == [D]


def test_a_page_leaves_the_results_when_its_date_has_passed(database):
    dates = {A: "2001-01-01T00:00:00Z", B: "2999-01-01T00:00:00Z"}
    store(database, {url: {"title": "Herons", "robots": f"unavailable_after:{date}"} for url, date in dates.items()})
    assert urls(database, "herons") == [B]
    database.run("update store.pages set robots = replace(robots, '2999', '2002')")
    assert urls(database, "herons") == []


def test_the_index_is_renewed_when_stale_and_goes_with_its_crawl(database):
    store(database, {})
    assert urls(database, "herons") == []
    store(database, {A: {"title": "Herons"}})
    assert urls(database, "herons") == [A]
    crawl = get_crawl(database, "test")
    assert documents.stored_index(database, crawl) == fresh_index(database, crawl)
    delete_crawl(database, crawl)
    assert database.rows("select from pg_tables where schemaname = 'search'") == []


def test_blocks_and_filters_agree_with_a_plain_scan(database, monkeypatch):
    for module in (documents, matches):
        monkeypatch.setattr(module, "BLOCK", 16)
    chance, words = random.Random(1), ["heron", "crane", "stork", "ibis", "egret"]
    pages = {
        f"http://{chance.choice(['a', 'x.a', 'xa'])}.uni.test:81/{number}": {
            "text": " ".join(chance.choices(words, k=4)),
            "mime": chance.choice(["text/html", "text/plain", "application/pdf"]),
            "grade": chance.choice([None, -1, 0, 1.5, 2, 2.1, 7]),
            "verdict": chance.choice([None, "kept", "too_hard"]),
            "relevance": chance.choice([None, 0, 0.3, 0.35, 0.7, 1]),
        }
        for number in range(150)
    }
    store(database, pages)
    queries = {
        "heron crane": lambda text: "heron" in text and "crane" in text,
        "heron or ibis": lambda text: "heron" in text or "ibis" in text,
        "heron -ibis": lambda text: "heron" in text and "ibis" not in text,
        '"heron crane"': lambda text: "heron crane" in text,
        'crane -"heron crane"': lambda text: "crane" in text and "heron crane" not in text,
        "": lambda text: True,
    }
    filters = [
        ({}, lambda url, page: True),
        ({"host": "A.uni.test"}, lambda url, page: "//xa." not in url),
        ({"type": "text/*"}, lambda url, page: page["mime"].startswith("text")),
        (
            {"type": "application/pdf", "verdict": "kept"},
            lambda url, page: "pdf" in page["mime"] and page["verdict"] == "kept",
        ),
        ({"max_grade": 2.1}, lambda url, page: page["grade"] is not None and page["grade"] <= 2.1),
        ({"min_relevance": 0.35}, lambda url, page: (page["relevance"] or 0) >= 0.35),
    ]
    for query, matching in queries.items():
        for chosen, passing in filters:
            expected = {url for url, page in pages.items() if matching(page["text"]) and passing(url, page)}
            assert expected
            assert set(urls(database, query, 200, **chosen)) == expected, (query, chosen)


def test_a_common_word_gives_the_highest_pageranks_and_any_title_that_matches(database, monkeypatch):
    for module in (documents, matches):
        monkeypatch.setattr(module, "BLOCK", 16)
    monkeypatch.setattr(matches, "RANKED", 20)
    chain = {f"{A}{n}": {"text": "heron", "links": {f"{A}{n + 1}": ""}} for n in range(1, 40)}
    store(
        database, chain | {f"{B}{n}": {"text": "heron"} for n in range(60)} | {C: {"title": "Heron", "text": "crane"}}
    )
    found = find(database, "heron", 100)
    assert (found.total, found.whole) == (21, False)
    assert C not in urls(database, "heron -crane", 100)
    assert [result.url for result in found.results] == [C, *(f"{A}{n}" for n in range(39, 19, -1))]


@given(st.text("ab <&é\n", max_size=600), st.text("ab <&é\n", max_size=600))
def test_a_snippet_is_short_and_marks_the_word(before, after):
    text = f"{before} heron {after}"
    pieces = best_passage(text, candidate_words(text, ["hero"]), {"heron"})
    passage = "".join(piece for piece, _ in pieces)
    assert [piece for piece, hit in pieces if hit] == ["heron"]
    assert len(passage) <= LENGTH + 4
    assert passage.strip("… ") in " ".join(text.split())
