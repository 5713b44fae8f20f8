"""The default graph of a small university, and the cuts that a researcher makes of it."""

import json
from contextlib import closing

import igraph
import networkx as nx
import pytest
from lxml import html as lxml_html
from pytest import approx

from crawlproj.api import Study
from crawlproj.commands.text.analysis import describe
from crawlproj.errors import UserError
from crawlproj.store.database import Database
from tests.support.archives import http, warc
from tests.support.product import Product
from tests.support.web import Web

WWW = "https://www.uni.test"
FIELDS = {"author": "meta[name=author]::attr(content)", "stars": "meta[name=stars]::attr(content)", "label": "h1::text"}
PAGES = {"/", "/privacy", "/about", "/physics/", "/physics/lab", "/history/", "/history/war", "/de/", "/map.png"}


def article(url, title, *links, lang="en", canonical=None, year=None, **meta):
    head = "".join(f'<meta name={name} content="{value}">' for name, value in meta.items())
    head += f'<link rel=canonical href="{canonical}">' if canonical else ""
    head += f'<meta property="article:published_time" content="{year}-03-04T10:00:00Z">' if year else ""
    anchors = " ".join(link if link.startswith("<") else f'<a href="{link}">here</a>' for link in links)
    body = f"""<html lang={lang}><title>{title}</title>{head}<link rel=search href="{WWW}/search.xml">
        <nav><a href="{WWW}/">Home</a></nav><main><h1>{title}</h1>{anchors}</main>
        <footer><a href="{WWW}/privacy">Privacy</a></footer>"""
    return warc(url if "//" in url else WWW + url, http(body.encode()))


def university():
    home = "/physics/", "/history/", "/about?print=1", "/gone", "/lost", "/staff", "/map.png", "/de/"
    sponsored = '<a rel=nofollow href="/history/war">here</a>'
    return [
        article("/", "University", *home),
        article("/index.html", "University", *home),
        article("/privacy", "Privacy"),
        article("/about", "About", author="Office", stars=4),
        article("/about?print=1", "Print view", canonical="/about"),
        article("http://uni.test/about", "About"),
        article(
            "/physics/", "Quantum optics", "lab", "/history/", "http://partner.test/a", year=2021, author="Physics"
        ),
        article(
            "/physics/lab",
            "Quantum lasers",
            *("/history/", sponsored, "http://uni.test/about", "http://www.partner.test/b", "/physics/unread"),
            year=2021,
            author="Physics",
            stars=1,
        ),
        article("/history/", "Medieval towns", "war", "/index.html", year=2019, canonical="/"),
        article("/history/war", "Medieval wars", "/physics/", year=2019),
        article("/de/", "University", lang="de", canonical="/"),
        article("/lost", "Page not found"),
        warc(f"{WWW}/gone", http(b"gone", 404)),
        warc(f"{WWW}/staff", http(b"who are you?", 401)),
        warc(f"{WWW}/search.xml", http(b"<OpenSearchDescription/>", Content_Type="application/xml")),
        warc(f"{WWW}/map.png", http(b"\x89PNG\r\n\x1a\n", Content_Type="image/png")),
    ]


@pytest.fixture(scope="module")
def loaded(cluster, tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("cuts"), cluster.url.replace("/postgres?", "/cuts?")
    with closing(cluster.connect()) as connection:
        connection.autocommit = True
        connection.cursor().execute("drop database if exists cuts with (force)")
        connection.cursor().execute("create database cuts")
    with Web() as web, Product(folder, web, CRAWLPROJ_DATABASE_URL=url) as product:
        (folder / "uni.warc").write_bytes(b"".join(university()))
        product.run("ingest", "uni", "uni.warc", "-s", f"FIELDS={json.dumps(FIELDS)}")
        yield product


@pytest.fixture
def study(loaded):
    with Database(loaded.environment["CRAWLPROJ_DATABASE_URL"]) as database:
        yield Study("uni", database, progress=False)


def rows(study, table, *columns):
    def short(value):
        return value.removeprefix(WWW) if isinstance(value, str) else value

    return {tuple(short(row[column]) for column in columns) for row in study.table(table).to_pylist()}


def nodes(study, **options):
    study.analyze(**options)
    return {url for (url,) in rows(study, "ranks", "url")}


def edges(study, **options):
    study.analyze(**options)
    return {(source, target): count for source, target, count in rows(study, "edges", "source", "target", "count")}


def test_a_node_is_a_page_that_a_reader_can_see(study):
    assert nodes(study) == PAGES
    assert rows(study, "broken_links", "source", "target", "status", "error") == {
        ("/", "/gone", 404, None),
        ("/", "/lost", 200, "soft 404"),
    }
    assert rows(study, "hosts", "host", "pages") == {("www.uni.test", len(PAGES))}


def test_copies_are_one_node_with_the_links_of_all(study):
    assert {("/", "/about"), ("/physics/lab", "/about"), ("/history/", "/")} <= set(edges(study))
    assert rows(study, "copies", "url", "original", "reason") == {
        ("/index.html", "/", "twin"),
        ("http://uni.test/about", "/about", "twin"),
        ("/about?print=1", "/about", "canonical"),
    }


def test_the_summary_counts_what_was_merged_and_left_out(study):
    words = " ".join(describe(study.analyze()).split())
    for expected in (
        "leaves out 1 error, 1 soft 404, 1 page behind a login or a bot check and 1 file not meant for readers",
        "1 page by rel=canonical and 2 pages with the same content",
        "The canonical URL of 2 pages was not believed",
        "For 1 host, the names with and without www. count as one",
    ):
        assert expected in words
    assert "were not stored" not in words


def test_the_raw_graph_has_every_fetched_url(study):
    assert len(nodes(study, raw=True, same_host=True)) == len(university())
    assert ("/privacy", "/search.xml", 11) in rows(study, "cocitations", "a", "b", "count")


def test_menus_count_in_pagerank_but_not_on_the_map(study):
    top = study.analyze()["top"]
    assert ("/privacy", None, 7) in rows(study, "ranks", "url", "community", "in_degree")
    assert f"{WWW}/privacy" in [row["url"] for row in top["pagerank"][:2]]
    assert f"{WWW}/privacy" not in [row["url"] for row in top["content_pagerank"][:5]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"include": ["/physics/", "war$"], "exclude": "lab"}, {"/physics/", "/history/war"}),
        ({"type": "image"}, {"/map.png"}),
        ({"where": "language=DE"}, {"/de/"}),
        ({"where": ["author", "author!=office"]}, {"/physics/", "/physics/lab"}),
        ({"where": "year<2020"}, {"/history/", "/history/war"}),
        ({"where": "published>=2021-03"}, {"/physics/", "/physics/lab"}),
        ({"where": "stars > 1.5"}, {"/about"}),
        ({"where": "author~^off"}, {"/about"}),
        ({"include": "nothing like it"}, set()),
    ],
)
def test_filters_choose_the_pages(study, options, expected):
    assert nodes(study, **options) == expected
    assert f"left out {len(PAGES - expected)} page" in " ".join(describe(study.summary()).split())


def test_filters_choose_the_links(study):
    assert {target for _, target in edges(study, region="footer")} == {"/privacy"}
    assert set(edges(study)) - set(edges(study, skip_nofollow=True)) == {("/physics/lab", "/history/war")}


def test_outside_shows_whom_the_site_cites(study):
    assert nodes(study, outside=True) - PAGES == {"http://partner.test/a", "http://www.partner.test/b"}
    assert nodes(study, outside=True, exclude="lab") - PAGES == {"http://partner.test/a"}
    assert edges(study, outside=True, by="domain") == {("uni.test", "partner.test"): 2}
    assert study.summary()["top"]["outside"] == [{"url": "partner.test", "links_in": 2}]


def test_counts_between_groups_are_kept_and_weigh_in_the_ranks(study, tmp_path):
    (path := tmp_path / "groups.csv").write_text(
        "Departments;\n\nGroup;Prefix\nCentre;uni.test\nPhysics;http://UNI.test/physics/\nHistory;www.uni.test/history/*\n"
    )
    expected = {("Centre", "Physics"): 1, ("Centre", "History"): 1, ("Physics", "History"): 3}
    expected |= {("Physics", "Centre"): 1, ("History", "Physics"): 1, ("History", "Centre"): 1}
    assert edges(study, groups=path, region="main") == expected
    plain = nx.DiGraph([(*pair, {"weight": count}) for pair, count in expected.items()])
    assert dict(rows(study, "ranks", "url", "pagerank")) == approx(nx.pagerank(plain, tol=1e-12))
    assert edges(study, by="folder", region="main")["www.uni.test/physics/", "www.uni.test/history/"] == 3
    assert nodes(study, by_field="author") == {"Office", "Physics", "(no author)"}


def test_a_field_serves_as_the_score(study):
    assert study.analyze(score="stars")["scored_pages"] == 2
    assert {row for row in rows(study, "ranks", "url", "score") if row[1]} == {("/about", 4), ("/physics/lab", 1)}


def test_pages_and_keywords_are_counted_by_year(study):
    study.analyze()
    years = study.table("years").to_pylist()
    whole = [(row["year"], row["pages"], row["keywords"].split(", ")[0]) for row in years if row["community"] is None]
    assert whole == [(2019, 2, "medieval"), (2021, 2, "quantum")]
    communities = dict(rows(study, "ranks", "url", "community"))
    dated = {"/history/": 2019, "/history/war": 2019, "/physics/": 2021, "/physics/lab": 2021}
    assert {(row["community"], row["year"]) for row in years if row["community"] is not None} == {
        (communities[url], year) for url, year in dated.items()
    }


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"region": "body"}, "choose among main"),
        ({"where": "year>"}, "no condition"),
        ({"where": "autor=x"}, "no field or column 'autor'.*author"),
        ({"include": "("}, "pattern"),
        ({"score": "author"}, "is no number"),
        ({"by": "host", "by_field": "author"}, "one way only"),
        ({"groups": "missing.csv"}, "missing.csv"),
    ],
)
def test_a_bad_option_is_refused_with_the_cause(study, options, complaint):
    with pytest.raises(UserError, match=complaint):
        study.analyze(**options)


def test_named_analyses_are_kept_side_by_side(study, loaded):
    study.analyze()
    loaded.run("analyze", "uni", "--analysis", "by folder", "--by", "folder", "--outside")
    named = Study("uni", study.database, progress=False, analysis="by folder")
    assert (study.analyses(), study.matrix().shape[0], named.matrix().shape[0]) == (["by folder"], len(PAGES), 5)
    assert study.database.value("select count(*) from ranks") == len(PAGES)
    assert "www.uni.test/physics/,partner.test,2" in loaded.run("export", "uni", "edges", "--analysis", "by folder").out
    loaded.run("report", "uni", "--analysis", "by folder")
    report = lxml_html.fromstring((loaded.folder / "uni-by-folder-report.html").read_text())
    assert "grouped by host and the first folder" in report.get_element_by_id("methods").text_content()
    assert "medieval" in report.get_element_by_id("years").text_content()
    assert "--by folder --outside" in loaded.run("analyze", "uni", "--list").out
    loaded.run("analyze", "uni", "--delete", "by folder")
    with pytest.raises(UserError, match="no analysis named"):
        named.summary()
    assert study.database.value("select count(*) from named.ranks") == len(PAGES)


def test_fields_are_on_the_nodes_of_a_network(study, loaded):
    study.analyze()
    for name, read in (("uni.gexf", nx.read_gexf), ("uni.graphml", nx.read_graphml)):
        loaded.run("export", "uni", "edges", "-o", name)
        found = {values["label"]: values for values in read(loaded.folder / name).nodes.values()}
        lab = found[f"{WWW}/physics/lab"]
        assert (lab["author"], lab["field_label"], lab["language"]) == ("Physics", "Quantum lasers", "en")
        assert (lab["published"][:10], lab["outside"]) == ("2021-03-04", False)
        assert "author" not in found[f"{WWW}/"]
    assert not any(igraph.Graph.Read_GraphML(str(loaded.folder / "uni.graphml")).vs["outside"])


def test_two_crawls_are_compared_across_a_move_to_https(loaded):
    old = [
        article("http://uni.test/index.html", "Old", "/about", "/alchemy"),
        article("http://uni.test/alchemy", "Gold"),
    ]
    (loaded.folder / "old.warc").write_bytes(b"".join(old))
    loaded.run("ingest", "old", "old.warc")
    loaded.run("diff", "old", "uni", "-o", "diff.jsonl")
    changes = [tuple(json.loads(line).values()) for line in (loaded.folder / "diff.jsonl").read_text().splitlines()]
    assert [url for change, what, url, _ in changes if (change, what) == ("lost", "page")] == [
        "http://uni.test/alchemy"
    ]
    assert ("lost", "link", "http://uni.test/index.html", "http://uni.test/alchemy") in changes
    assert ("gained", "page", f"{WWW}/physics/", None) in changes
    assert not [url for _, what, url, _ in changes if what == "page" and url.endswith(("test/", "/lost", "/gone"))]
    assert "2 lost" in loaded.run("diff", "old", "uni", "--raw").out.splitlines()[-1].split(";")[0]
