import json
import threading
from datetime import UTC, datetime

import igraph
import networkx as nx
import numpy as np
import pytest
from pytest import approx

from crawlproj.api import Study
from crawlproj.commands.text.analysis import describe
from crawlproj.errors import UserError
from crawlproj.store.crawls import delete_crawl, ensure_crawl
from crawlproj.store.importing.edge_lists import add_edges
from crawlproj.store.queries.tables import RESULTS
from tests.support.product import wait_until
from tests.support.web import Answer, html, moved

A, B, C, D = "http://a.one.co.uk/", "http://b.one.co.uk/", "https://two.co.uk:8443/c", "https://two.co.uk/d"


def study_of(database, links, name="test"):
    labels, ends = np.unique(np.array(links), return_inverse=True)
    add_edges(database, name, labels.tolist(), *ends.reshape(-1, 2).T)
    return Study(name, database, progress=False)


def rows(study, table, *columns):
    return {tuple(row[column] for column in columns) for row in study.table(table).to_pylist()}


def test_a_crawl_is_analysed_with_redirects_collapsed_now_and_as_it_was(product, web, database):
    head = '<title>Home</title><link rel="stylesheet" href="/s.css">'
    routes = {
        "/": html("/old", "/b", "/lost", "/loop", "http://elsewhere.test/", head=head),
        "/old": moved("/older"),
        "/older": moved("/a"),
        "/a": html("/", "/old"),
        "/b": html("/a"),
        "/lost": moved("/gone"),
        "/loop": moved("/pool"),
        "/pool": moved("/loop"),
        "/s.css": Answer("a {}", mime="text/css"),
    }
    site = web.site(routes=routes)
    product.crawl(site.url())
    url, study = site.url, Study("test", database, progress=False)
    first = {(url(a), url(b)) for a, b in [("/", "/a"), ("/", "/b"), ("/a", "/"), ("/b", "/a")]}
    assert rows(study, "edges", "source", "target") == first
    assert rows(study, "broken_links", "source", "target", "anchor", "status") == {
        (url(), url("/lost"), "to /lost", 404),
        (url(), url("/loop"), "to /loop", 302),
    }
    assert rows(study, "distributions", "measure", "value", "count") >= {("status", 302, 5), ("depth", 1, 2)}
    assert "no link crosses hosts" in describe(study.summary())
    assert not study.is_stale() and not len(study.table("influence"))
    before, between = dict(rows(study, "ranks", "url", "pagerank")), datetime.now(UTC)

    routes |= {"/a": html("/b"), "/b": html("/new"), "/new": html("/b")}
    product.crawl(url(), REVISIT_DAYS=0)
    assert study.is_stale()
    summary = study.analyze(score="size")
    assert dict(rows(study, "influence", "url", "pagerank_before")) == approx(before | {url("/new"): None})
    assert (summary["top"]["gained"][0]["url"], summary["top"]["lost"][0]["url"]) == (url("/new"), url())
    assert "Gained PageRank since" in describe(summary) and "Double Focused" in describe(summary)
    study.analyze(as_of=between)
    assert rows(study, "edges", "source", "target") == first
    assert "No page was fetched by then" in describe(study.analyze(as_of=datetime(2001, 1, 1, tzinfo=UTC)))


def test_a_running_crawl_is_analysed_as_far_as_it_has_got(product, web, database):
    go_on = threading.Event()
    site = web.site(routes={"/": html("/slow"), "/slow": lambda _: go_on.wait(60) and html("/")})
    running = product.start(site.url())
    wait_until(product.pages)
    summary = Study("test", database, progress=False).analyze()
    go_on.set()
    running.finish()
    assert describe(summary).startswith("test so far: 1 page, 0 links")
    assert Study("test", database, progress=False).analyze()["reciprocity"] == 1


def test_an_empty_crawl_has_empty_tables(database):
    ensure_crawl(database, "test", "domain", {})
    study = Study("test", database, progress=False)
    assert study.analyze(by="host")["nodes"] == study.analyze()["diameter"] == 0
    assert [len(study.table(name)) for name in RESULTS] == [0] * len(RESULTS)
    assert study.matrix().shape == (0, 0)
    with pytest.raises(UserError, match="choose one of test"):
        Study("tset", database)


def test_cocitation_counts_links_between_hosts_and_short_urls(database):
    long = D + "x" * 250
    study = study_of(database, [(A, C), (A, D), (A, long), (B, C), (B, D), (C, D), (C, A), (long, A), (long, B)])
    assert rows(study, "cocitations", "a", "b", "count") == {(D, C, 2)}
    assert study.analyze(same_host=True, max_url_length=0)["cocitation"]["pairs"] == 5
    assert study.analyze(max_links=2)["cocitation"]["crowded"] == 1
    assert rows(study, "hosts", "host", "pages", "links_within", "links_in") >= {("two.co.uk", 3, 1, 5)}
    study.analyze(by="domain")
    assert rows(study, "edges", "source", "target", "count") == {
        ("one.co.uk", "two.co.uk", 5),
        ("two.co.uk", "one.co.uk", 3),
    }


def test_a_table_over_its_budget_is_marked_and_a_flag_stores_it_all(database):
    study = study_of(database, [("hub", str(n)) for n in range(100)])
    summary = study.analyze(max_pairs=1000)
    assert summary["cocitation"]["stored"] == len(study.table("cocitations")) < 1000
    assert "--all-pairs" in describe(summary)
    ranks = study.table("ranks")
    assert study.analyze(max_pairs=1000, all_pairs=True)["cocitation"]["complete"]
    assert study.matrix("cocitations").nnz == 100 * 99
    again = study_of(database, [("hub", str(n)) for n in range(100)], "again")
    again.analyze(max_pairs=1000)
    assert study.table("ranks") == ranks == again.table("ranks")
    delete_crawl(database, study.crawl)
    assert database.value("select count(distinct crawl_id) from store.cocitations") == 1


def test_scores_come_from_a_file_and_bad_options_lose_nothing(database, tmp_path):
    study = study_of(database, [("a", "b"), ("a", "c"), ("b", "a"), ("c", "a")])
    (path := tmp_path / "scores.csv").write_text("url,score\nb,3\nc,1\nunknown,9\n")
    summary = study.analyze(score=str(path))
    a, b, c = study.table("ranks")["focused_pagerank"].to_pylist()
    assert (b - c, summary["scored_pages"]) == (approx(0.85 * a / 2), 2)
    assert study.matrix().toarray().tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]
    for options, complaint in [
        ({"score": "nope"}, "relevance"),
        ({"by": "host"}, "No node is a URL"),
        ({"seed": -1}, "0 up"),
    ]:
        with pytest.raises(UserError, match=complaint):
            study.analyze(**options)
    assert study.summary() == summary


def test_an_edge_list_goes_from_ingest_to_files_that_other_tools_open(product, tmp_path):
    odd = "<b>&\x1b[31m"
    (tmp_path / "one.csv").write_text(f"a,b\na,{odd}\na,b\nalone,alone\n")
    (tmp_path / "two.tsv").write_text("a\tc\nb\ta\n")
    assert "4 nodes and 2 links" in product.run("ingest", "test", "one.csv").out
    assert "cannot be read" in product.run("ingest", "test", "two.tsv", "missing.tsv", code=1).complaint
    assert len(product.links()) == 2
    product.run("ingest", "test", "two.tsv")
    assert "already has" in product.run("ingest", "test", "one.csv", "two.tsv").out
    assert set(product.links()) == {("a", "b"), ("a", odd), ("a", "c"), ("b", "a")}

    product.run("export", "test", "links", "-o", "links.graphml")
    product.run("export", "test", "cocitations", "-o", "map.gexf.gz")
    links, cited = nx.read_graphml(tmp_path / "links.graphml"), nx.read_gexf(tmp_path / "map.gexf.gz")
    assert (len(links), links.size(), links.is_directed()) == (5, 4, True)
    assert "<b>&\ufffd[31m" in igraph.Graph.Read_GraphML(str(tmp_path / "links.graphml")).vs["label"]
    assert (len(cited), cited.size(), cited.is_directed()) == (3, 3, False)
    for node, values in cited.nodes.items():
        assert (values["viz"]["position"]["x"], values["community"]) == (links.nodes[node]["x"], 0)
    assert json.loads(product.run("analyze", "test", "--json").out)["weak_components"] == 2
    assert "\x1b" not in product.run("analyze", "test").out


def test_graphs_with_the_same_short_labels_stay_apart(database):
    chain = [(str(n), str(n + 1)) for n in range(500)]
    assert [study_of(database, chain, name).matrix().nnz for name in "abc"] == [500] * 3


def test_an_oversized_page_is_not_broken_and_a_vague_anchor_is_no_keyword(product, web, database):
    chain = {f"/{n}": Answer(f'<title>Heron {n}</title><a href="/{n + 1}">Onward</a>') for n in range(60)}
    site = web.site(routes=chain | {"/60": Answer("x" * 2000)})
    product.crawl(site.url("/0"), DEPTH_LIMIT=0, DOWNLOAD_MAXSIZE=1000)
    study = Study("test", database, progress=False)
    assert rows(study, "keywords", "keyword") == {("heron",)}
    assert product.pages()[site.url("/60")].error
    assert rows(study, "broken_links", "target") == set()


def test_a_dot_in_a_label_makes_no_host(database):
    study = study_of(
        database, [("john.smith", "Node.js"), ("john.smith", "Vue.js"), ("Vue.js", "Node.js"), ("Ann", "C")]
    )
    assert study.summary()["hosts"] == 0
    assert rows(study, "cocitations", "a", "b") == {("Node.js", "Vue.js")}
    blogs = study_of(database, [("one.com/a", "two.org"), ("one.com/b", "two.org"), ("one.com/a", "Ann")], "blogs")
    assert rows(blogs, "hosts", "host", "pages") == {("one.com", 2), ("two.org", 1)}


def test_the_weights_of_an_edge_list_decide_ranks_and_communities(product, database, tmp_path):
    heavy = {"x": "ac", "y": "bd", "z": "a"}
    links = [(source, target, 9 if target in heavy[source] else 0.5) for source in heavy for target in "abcd"]
    (tmp_path / "list.csv").write_text("".join(f"{source},{target},{weight}\n" for source, target, weight in links))
    assert "weights in column 3" in product.run("ingest", "test", "list.csv").err
    study, plain = Study("test", database, progress=False), nx.DiGraph()
    plain.add_weighted_edges_from(links)
    assert rows(study, "edges", "source", "target", "weight") == set(links)
    assert dict(rows(study, "ranks", "url", "pagerank")) == approx(nx.pagerank(plain, tol=1e-12))
    a, b, c, d = study.table("ranks")["community"].to_pylist()[:4]
    assert (a == c != b == d, study.matrix().max()) == (True, 9)
    assert study.analyze(raw=True)["weights"] is None


def test_a_crawl_without_regions_has_its_menus_found_by_repetition(product, web, database):
    routes = {f"/{n}": html("/", "/privacy", f"/{(n + 1) % 10}", f"/{(n + 2) % 10}") for n in range(10)}
    site = web.site(routes=routes | {"/": html("/0", "/privacy"), "/privacy": html("/")})
    product.crawl(site.url())
    database.run("update store.links set marks = array(select mark & 255 from unnest(marks) mark)::smallint[]")
    study = Study("test", database, progress=False)
    assert "REVISIT_DAYS=0) would add regions" in " ".join(describe(study.summary()).split())
    unmapped = {url for url, community in rows(study, "ranks", "url", "community") if community is None}
    assert unmapped == {site.url("/"), site.url("/privacy")}


def test_long_indexes_do_not_choose_the_landmark(database):
    listed = [(f"index {n}", f"page {k}") for n in range(3) for k in range(40)]
    cited = [(f"page {n}", target) for n in range(10) for target in ("classic", f"page {n + 10}")]
    study = study_of(database, listed + cited)
    assert study.summary()["top"]["centrality"][0]["url"] == "classic"
    assert study.analyze(raw=True)["top"]["centrality"][0]["url"].startswith("page")


def test_keywords_leave_out_the_stop_words_of_the_pages_language_and_the_parts_of_urls(product, web, database):
    page = '<html lang=de-AT><title>Der Reiher und die Reiher</title><a href="/{0}.html">https://uni.test/{0}.html</a>'
    product.crawl(web.site(routes={f"/{n}.html": Answer(page.format((n + 1) % 4)) for n in range(4)}).url("/0.html"))
    assert rows(Study("test", database, progress=False), "keywords", "keyword") == {("reiher",)}
