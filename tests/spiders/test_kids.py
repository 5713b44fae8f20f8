import json
import re

import pytest

from crawlproj.focus.clues import Clue, FetchResult
from crawlproj.focus.simulation import SimulatedCrawl
from crawlproj.items import Link, Page
from crawlproj.reading.rank_share import rank_shares
from crawlproj.spiders.kids import KidsSpider
from tests.support.texts import EASY, HARD, MIDDLING
from tests.support.web import Answer, html, moved, plain


def page(text, links=(), title="A page", **answer):
    """`links` maps each href to its anchor text."""
    anchors = "".join(f'<li><a href="{href}">{anchor}</a>' for href, anchor in dict(links).items())
    return Answer(f"<title>{title}</title><div><p>{text}</p></div><ul>{anchors}</ul>", **answer)


def test_each_verdict_decides_what_is_stored_and_followed(product, web):
    texts = {"/easy": EASY, "/hard": HARD, "/rude": f"{EASY}<!-- shit -->", "/pictures": "<img src=a.png>"}
    routes = {path: page(text, {f"{path}/next": "Next"}) for path, text in texts.items()}
    routes |= {"/notes": plain(EASY), "/moved": moved("/easy")}
    routes["/private"] = page(EASY, headers={"X-Robots-Tag": "noarchive"})
    site = web.site(routes=routes)
    product.crawl([site.url(path) for path in routes], "kids", KEEP_TEXT=True)

    pages = {url.removeprefix(site.origin): row for url, row in product.pages().items()}
    assert {path: row.verdict for path, row in pages.items()} == {
        "/easy": "kept",
        "/hard": "too_hard",
        "/rude": "offensive",
        "/pictures": "unrated",
        "/notes": "unrated",
        "/private": "kept",
        "/moved": None,
        "/easy/next": None,
        "/hard/next": None,
        "/pictures/next": None,
    }
    assert [(row.url, row.text) for row in product.query("select * from texts")] == [(site.url("/easy"), EASY)]
    easy, hard, rude = pages["/easy"], pages["/hard"], pages["/rude"]
    for measure in ("grade", "dale_chall", "harris_jacobson", "fry"):
        assert getattr(easy, measure) < 5 < getattr(hard, measure)
        assert getattr(rude, measure) is getattr(pages["/pictures"], measure) is None
    assert rude.title is None
    assert site.url("/rude/next") not in product.outcomes()
    assert site.url("/rude") not in {source for source, _ in product.links()}


def test_a_page_that_turns_offensive_loses_its_text_title_and_links(product, web):
    site = web.site(routes={"/": page(EASY, {"/a": "More"})})
    product.crawl(site.url(), "kids")
    site.routes["/"] = page(f"{EASY} Oh, shit.", {"/b": "More"})
    product.crawl(site.url(), "kids", REVISIT_DAYS=0)
    row = product.pages()[site.url()]
    assert (row.verdict, row.title, row.grade) == ("offensive", None, None)
    assert product.links() == {}
    assert product.query("select * from texts") == []


def test_the_grade_and_the_word_lists_are_the_users_and_define_the_crawl(product, web, tmp_path):
    routes = {"/a": page(MIDDLING), "/b": page(f"{EASY} Zombies!"), "/c": page(f"{EASY} Damn!")}
    site = web.site(routes=routes)
    (tmp_path / "ours.csv").write_text("Word,Why\nzombie,scary\n")
    seeds, options = [site.url(path) for path in routes], {"offensive_words": "ours.csv", "allowed_words": "damn"}
    product.crawl(seeds, "kids", max_grade=2, **options)
    assert [product.pages()[url].verdict for url in seeds] == ["too_hard", "offensive", "kept"]
    assert "max_grade=2" in product.crawl(seeds, "kids", max_grade=3, code=1, **options).complaint
    assert "allowed_words" in product.crawl(seeds, "kids", max_grade="2.0", code=1).complaint
    site.routes["/d"] = page(MIDDLING)
    product.crawl(site.url("/d"), "kids", **options)  # carries on at the crawl's own grade
    assert product.pages()[site.url("/d")].verdict == "too_hard"


@pytest.mark.parametrize(
    ("argument", "complaint"),
    [({"max_grade": "nan"}, "not a school grade"), ({"order": "depth"}, "best_first or breadth_first")],
)
def test_a_bad_argument_is_refused_before_any_request(product, web, argument, complaint):
    assert complaint in product.crawl(web.site().url(), "kids", code=1, **argument).complaint
    assert web.log == []


def test_links_rank_by_their_pages_readability_and_by_kid_relatedness(product, web):
    seeds = {
        "/1": page(HARD, {"/a": "Annual accounts and privacy policy", "/b": "Section two"}),
        "/2": page(HARD, {"/c": "Section three"}, title="Stories and games for children"),
        "/3": page(MIDDLING, {"/d": "Section four"}),
        "/4": page(EASY, {"/e": "Section five"}),
        "/5": page(HARD, {"/f": "Fun stories for kids"}),
    }
    site = web.site(routes=seeds)
    product.crawl([site.url(path) for path in seeds], "kids", max_grade=7, CLOSESPIDER_PAGECOUNT=5)
    rows = product.query("select url, priority from store.urls")
    priority = {row.url[-1]: row.priority for row in rows}
    assert priority["e"] > priority["d"] > priority["c"] > priority["b"] > priority["a"]
    assert priority["f"] > priority["b"]


def test_breadth_first_takes_the_fewest_clicks_first(product, web):
    routes = {"/": page(HARD, {"/kids": "Fun for kids", "/terms": "Terms"}), "/kids": page(EASY, {"/story": "Story"})}
    site = web.site(routes=routes | {"*": html()})
    product.crawl(site.url(), "kids", order="breadth_first")
    assert site.paths[-1] == "/story"
    site.web.log.clear()
    product.crawl(site.url(), "kids", crawl="best")
    assert site.paths == ["/", "/kids", "/story", "/terms"]


def test_a_directory_is_learnt_from_how_its_links_turn_out():
    """Two lists look alike, and every link leads to a host of its own. Only one list's targets can be read."""
    lists = {name: f"http://{name}.test/links/1" for name in ("good", "poor")}
    targets = {name: [f"http://s{2 * n + k}.test/" for n in range(20)] for k, name in enumerate(lists)}
    further = [f"http://{name}.test/links/2" for name in ("poor", "good")]
    simulation = SimulatedCrawl(
        KidsSpider(crawl="test").make_method("best_first"), [*lists.values(), "http://start.test/"]
    )
    links = {lists[name]: targets[name] for name in lists} | {"http://start.test/": further}
    order = []
    while url := simulation.choose():
        clues = {target: Clue(url, 0.0, "Site") for target in links.get(url, ())}
        simulation.see(FetchResult(url, 0.9 * (url in targets["good"]), clues))
        order.append(url)
    assert set(targets["good"]) <= set(order[: 3 + 20 + 4])
    assert order.index(further[1]) < 3 + 20 + 4
    assert order.index(further[1]) < order.index(further[0])


def test_standings_on_a_graph_that_can_be_ranked_by_hand():
    """A hub links to a kept page through a redirect, and to a page that cannot be read."""
    hub = Page("h", links=[Link("r"), Link("x"), Link("unfetched")])
    moved, kept = Page("r", links=[Link("k", tag="redirect")]), Page("k", verdict="kept", relevance=1.0)
    found = rank_shares({"one": [hub, moved, kept], "other": [hub, Page("x", verdict="too_hard")]})
    # Every page gets the same share j of the jumps, and the hub passes on 0.85 j: in halves, or all to the kept page.
    assert found["PageRank"] == {"one": pytest.approx(1.425 / 3.85), "other": 0}
    assert found["focused"]["one"] == pytest.approx(1.85 / 3.85)
    assert found["double focused"]["one"] == pytest.approx(1)
    assert rank_shares({"one": [hub]}) == {}


def test_compare_sets_best_first_against_breadth_first(product, web):
    stories = web.site("stories.test", {f"/{n}": page(EASY, {f"/{n + 1}": "Next story"}) for n in range(9)})
    listed = web.site("listed.test", {"/": page(EASY)})
    office = {f"/{n}": "Committee" for n in range(9)} | {stories.url("/0"): "Stories for kids", "/list": "Kids' sites"}
    start = web.site(routes={"/": page(HARD, office), "/list": page(HARD, {listed.url(): "Kids"}), "*": page(HARD)})
    result = product.run(
        *("compare", "kids", "-a", f"seeds={start.url()}", "--warm-up", 0, "--budget", 5, "-o", "curves.svg"),
        *("--targets", f"{stories.url()},{listed.url()}", "--without", start.url("/list")),
        *("-s", f"DNS_OVERRIDES={json.dumps({'*': [], **web.addresses})}", "-s", "DOWNLOAD_DELAY=0"),
    )
    header, best, breadth = (re.split(r"\s\s+", line.strip()) for line in result.out.splitlines())
    assert header[-4:] == ["PageRank", "focused", "double focused", "PageRank-HITS"]
    assert best[:5] == ["best_first", "5", "5", "1.000", "0.500"]
    assert breadth[:5] == ["breadth_first", "5", "0", "0.000", "0.000"]
    assert all(float(ours) > float(theirs) for ours, theirs in zip(best[-4:], breadth[-4:], strict=True))
