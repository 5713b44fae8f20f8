"""Search on crawls that are written straight into the store."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.errors import UserError
from crawlproj.search import indexing
from crawlproj.search.filters import Filters
from crawlproj.search.indexing import fresh_index
from crawlproj.search.queries import Term
from crawlproj.search.results import search
from crawlproj.search.segments import encode
from crawlproj.search.snippets import LENGTH, Highlighter
from crawlproj.search.words import words as words_of
from crawlproj.store.crawls import delete_crawl, ensure_crawl, get_crawl
from crawlproj.store.encoding import row_id
from crawlproj.store.queries.neighbours import page_record
from crawlproj.store.search import documents


def store(database, pages):
    """`pages` maps a URL to columns of store.pages, and to its `text` and `links`, a dict of anchors."""
    crawl = ensure_crawl(database, "test", "domain", {})
    for url, given_columns in pages.items():
        key, columns = [row_id(crawl.id, url), crawl.id], {"status": 200, "mime": "text/html", **given_columns}
        text, links = columns.pop("text", None), columns.pop("links", {})
        database.run(
            "insert into store.urls (id, crawl_id, site_id, outcome, url) values (%s, %s, 0, 'fetched', %s)"
            " on conflict do nothing",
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
    assert documents.stored_index(database, crawl.id) == fresh_index(database, crawl)
    delete_crawl(database, crawl)
    tables = database.column("select tablename from pg_tables where schemaname = 'search'")
    assert {database.value(f"select count(*) from search.{table}") for table in tables} == {0}


def test_segments_and_filters_agree_with_a_plain_scan(database, monkeypatch):
    monkeypatch.setattr(indexing, "MOST_DOCUMENTS", 16)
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


def test_every_match_is_counted_and_pages_of_results_follow_on(database):
    store(database, {f"{B}{n}": {"text": "heron"} for n in range(620)} | {C: {"title": "Heron", "text": "crane"}})
    whole = find(database, "heron", 1000)
    assert (whole.total, len(whole.results), whole.results[0].url) == (621, 621, C)
    index = fresh_index(database, get_crawl(database, "test"))
    paged = [r for start in range(0, 621, 150) for r in search(database, index, "heron", None, 150, start).results]
    assert paged == whole.results


def test_phrases_keep_their_stop_words_in_any_quotes(database):
    store(database, {
        A: {"title": "Rows", "text": "A group. " * 50 + "Use GROUP BY, or a with statement, and then git-am."},
        B: {"title": "The group", "text": "By a statement with git I am grouped by name.", "links": {C: "a group"}},
        C: {"title": "Other"},
        D: {"links": {C: "by name"}},
    })  # fmt: skip
    for words in ('"group by"', "“group by”", "„group by“", "‘group by’", "«group by»", '"with statement"', "git-am"):
        assert urls(database, words) == [A], words
    assert sorted(urls(database, "group -“group by”")) == [B, C]
    assert ("GROUP BY", True) in find(database, '"group by"').results[0].snippet


def test_the_page_that_a_query_names_comes_first(database):
    rival = {"title": "git select", "text": "git am, select into " * 30, "links": {D: "git select"}}
    store(database, {f"{D}{n}": rival for n in range(40)} | {
        D: {"title": "Git: select", "text": "git am, select into"},
        A: {"title": "git-am(1)"},
        B: {"title": "7.2. SELECT INTO — The manual"},
    })  # fmt: skip
    assert (urls(database, "git am")[0], urls(database, "select into")[0]) == (A, B)


def test_files_are_found_by_name_and_pages_by_url(database):
    rebase, picture = f"{A}docs/git-rebase.html", f"{A}img/my%20a2.png"
    store(database, {
        A: {"title": "Git rebase", "links": {picture: "", rebase: "", f"{A}gone": ""}},
        rebase: {},
        picture: {"mime": "image/png", "file": "x"},
        f"{A}old": {"status": 301, "links": {rebase: ""}},
        f"{A}gone": {"status": 404},
        f"{A}shy": {"robots": "noserve"},
    })  # fmt: skip
    for words in ("git-rebase.html", "docs/git-rebase.html", f"{rebase}#top", f"<{A}old>", rebase.partition("//")[2]):
        assert urls(database, words) == [rebase], words
    for words in ("a2.png", "A2.PNG", "my a2.png", "my%20a2.png", picture):
        assert urls(database, words) == [picture], words
    assert urls(database, "html") == urls(database, "a2.gif") == []
    for path, reason in {"gone": "HTTP 404", "shy": "may not be shown", "new": "has not met"}.items():
        assert reason in find(database, A + path).reason


def test_words_and_phrases_are_found_however_far_into_a_page(database):
    filler = "Some other words stand here. " * 30_000
    store(database, {A: {"text": f"{filler} the last heron"}, B: {"text": f"{filler} heron the last"}})
    assert sorted(urls(database, "heron")) == [A, B]
    (result,) = find(database, '"the last heron"').results
    assert (result.url, result.snippet[-1]) == (A, ("the last heron", True))


def test_finding_nothing_says_why_and_offers_a_spelling(database):
    hidden = {"title": "Okapis", "robots": "noserve"}
    store(database, {A: {"title": "Grey herons"}, B: {"title": "Cranes"}, C: hidden})
    for words, filters, reason in [
        ("heron", {"host": "x.test"}, "from the host x.test"),
        ("heron", {"type": "image"}, "of the type image. Only the media spider"),
        ("heron", {"max_grade": 3}, "No page has a grade"),
        ("heron", {"min_relevance": 0.5}, "No page has a relevance"),
        ("heron", {"host": "b.uni.test"}, "Without the filters there would be 1 result."),
        ("heron crane", {}, "Each word occurs"),
        ("grey stork", {}, "No page has the word “stork”. The crawl kept no text"),
    ]:
        assert reason in find(database, words, **filters).reason
    assert find(database, '"Grey herrons"').spelling == '"Grey herons"'
    assert find(database, "okapiz").spelling is find(database, "herrons", host="b.uni.test").spelling is None
    store(database, {D: {"text": "Some text"}})
    assert find(database, "stork").reason == "No page has the word “stork”."


@given(st.lists(st.text("aB3 _-\n\x1fé’ß北ﬁ\u0301\xadि—") | st.text() | st.just("x" * 70), min_size=1))
def test_the_quick_split_agrees_with_the_plain_one(texts):
    vocabulary, codes, lengths = encode(texts)
    assert [vocabulary[code] for code in codes] == [word for text in texts for word in words_of(text)]
    assert lengths.tolist() == [len(words_of(text)) for text in texts]


@given(st.text("ab <&é\n", max_size=600), st.text("ab <&é\n", max_size=600))
def test_a_snippet_is_short_and_marks_the_word(before, after):
    text = f"{before} heron {after}"
    pieces = Highlighter([Term(("heron",), exact=False)]).passage(text)
    passage = "".join(piece for piece, _ in pieces)
    assert [piece for piece, hit in pieces if hit] == ["heron"]
    assert len(passage) <= LENGTH + 4
    assert passage.strip("… ") in " ".join(text.split())
