"""Unsuitable pages in a crawl, hosts' records, people's rulings, and pages that an earlier release kept."""

import pytest

from crawlproj.errors import UserError
from crawlproj.formats.rulings import read_rulings
from tests.spiders.test_kids import page
from tests.support.texts import BETTING, EASY


def verdicts(product, site):
    return {url.removeprefix(site.origin): row.verdict for url, row in product.pages().items() if row.verdict}


def test_an_unsuitable_page_keeps_its_grade_and_links_but_no_text_and_leads_nowhere(product, web):
    routes = {"/": page(EASY, {"/bet": "Games", "/rated": "More"}), "/bet": page(BETTING, {"/next": "Hen"}, "Hen bets")}
    site = web.site(routes=routes | {"/rated": page(EASY, headers={"Rating": "RTA-5042-1996-1400-1577-RTA"})})
    product.crawl(site.url(), "kids", KEEP_TEXT=True)
    bet, rated = (product.pages()[site.url(path)] for path in ("/bet", "/rated"))
    assert (bet.verdict, bet.reason, bet.relevance) == ("unsuitable", "gambling", 0)
    assert (rated.verdict, rated.reason) == ("unsuitable", "it labels itself adult")
    assert bet.grade < 5
    assert [row.url for row in product.query("select url from texts")] == [site.url()]
    assert "/next" not in site.paths
    assert "not fit for children" in product.run("explain", "test", site.url("/next")).out
    assert "/bet" not in product.run("search", "test", "hen").out


def test_a_story_is_not_kept_on_a_host_that_is_nearly_all_unsuitable(product, web):
    casino = web.site("casino.test", {"/": page(EASY)} | {f"/{n}": page(f"{BETTING} Go {n}.") for n in range(5)})
    mixed = web.site("mixed.test", {"/": page(EASY), "/0": page(BETTING)})
    product.crawl([site.url(path) for site in (casino, mixed) for path in site.routes], "kids")
    story = product.pages()[casino.url()]
    assert (story.reason, story.relevance) == ("most of its host is unsuitable", 0)
    assert [row.url for row in product.query("select url from texts")] == [mixed.url()]


def test_a_persons_verdicts_outlast_revisits_until_they_are_withdrawn(product, web, tmp_path):
    routes = {"/": page(EASY), "/bet": page(BETTING, {"/next": "On"}), "/pictures": page("<img>", title="Hen pictures")}
    site = web.site(routes=routes | {"/next": page(EASY), "/rude": page(f"{EASY} Shit.")})
    seeds = [site.url(path) for path in [*routes, "/rude"]]
    product.crawl(seeds, "kids")
    (tmp_path / "ours.csv").write_text(f"URL;Verdict\n{seeds[0]};Unsuitable\n{seeds[1]};kept\n{seeds[2]};kept\n")
    assert "changed 3 pages" in product.run("verdict", "test", "--file", "ours.csv").out
    expected = {"/": "unsuitable", "/bet": "kept", "/pictures": "kept", "/rude": "offensive"}
    assert verdicts(product, site) == expected
    assert product.query("select * from texts") == []
    assert "/pictures" in product.run("search", "test", "hen", "--verdict", "kept").out

    product.crawl(seeds, "kids", REVISIT_DAYS=0)
    assert verdicts(product, site) == expected | {"/next": "kept"}
    assert {row.url: row.text for row in product.query("select * from texts")}[seeds[1]] == BETTING

    host = site.origin.split("/")[2].partition(":")[0]
    product.run("verdict", "test", "unsuitable", host)
    assert verdicts(product, site) == expected | {"/next": "unsuitable"}  # a page's own verdict wins over its host's
    assert f"{host}\tunsuitable" in product.run("verdict", "test").out
    product.run("verdict", "test", "auto", host, *seeds)
    assert "kept" not in verdicts(product, site).values()
    product.crawl(seeds, "kids")
    judged = {"/": "kept", "/bet": "unsuitable", "/pictures": "unrated", "/rude": "offensive", "/next": "kept"}
    assert verdicts(product, site) == judged


def test_pages_that_were_kept_for_their_grade_alone_are_judged_before_a_search(product, web, database):
    routes = {"/": page(EASY), "/bet": page(f"{EASY} Hop."), "/bare": page(EASY, headers={"X-Robots-Tag": "noarchive"})}
    site = web.site(routes=routes)
    product.crawl([site.url(path) for path in routes], "kids")
    database.run("update store.pages set unfitness = null")
    database.run("update store.texts set text = %s where text like '%%Hop.'", [BETTING])
    assert product.run("search", "test", "page", "--verdict", "kept").out.count(site.origin) == 1
    assert verdicts(product, site) == {"/": "kept", "/bet": "unsuitable", "/bare": "unrated"}


def test_without_the_model_nothing_is_fetched(product, web, tmp_path):
    seed = web.site().url()
    assert "set SENTENCE_MODEL" in product.crawl(seed, "kids", SENTENCE_MODEL=tmp_path, code=1).complaint
    product.environment |= {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert "could not be fetched" in product.crawl(seed, "kids", code=1).complaint
    assert web.log == []


@pytest.mark.parametrize(
    "text",
    [
        "http://a.test/x,kept\nB.test,too hard\n",
        "\ufeffOur list\n\nVerdict\tNote\tURL\nKept\tfine\thttp://A.test/x#top\nunrated\t\thttp://c.test/\nTOO_HARD\t\tb.test\n",
        "http://a.test/x kept\n# later\n*.b.test too-hard\n",
    ],
)
def test_a_file_of_verdicts_is_read_as_people_save_it(tmp_path, text):
    (path := tmp_path / "verdicts.csv").write_text(text)
    assert read_rulings(path) == {"http://a.test/x": "kept", "b.test": "too_hard"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a.test,kept\nb.test,nice\n", "Line 2 .*'nice' is not a verdict"),
        ("a.test,kept\na.test,unsuitable\n", "Line 2 .*second, different"),
        ("a.test/page,kept\n", "neither a URL nor a host"),
        ("url,verdict\n", "sets no verdict"),
    ],
)
def test_a_faulty_file_of_verdicts_is_refused(tmp_path, text, complaint):
    (path := tmp_path / "verdicts.csv").write_text(text)
    with pytest.raises(UserError, match=complaint):
        read_rulings(path)
