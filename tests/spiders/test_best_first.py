"""The `best_first` spider and `compare`, as users run them."""

import csv
import statistics
from collections import Counter

import pytest

from crawlproj.errors import UserError
from crawlproj.formats.examples import read_examples
from crawlproj.formats.labels import read_labels
from crawlproj.store.crawling.batch import Batch
from crawlproj.store.crawling.commit import commit
from crawlproj.store.crawling.learning import lessons_after, new_clues
from crawlproj.store.crawling.pending import pending_targets
from crawlproj.store.crawls import get_crawl
from crawlproj.store.queries.harvest import best_pages, harvest_curve, learnt_words
from tests.support.topics import BIRDS, TRAINS, article, cue_site
from tests.support.web import Answer, html, moved, plain

TOPIC = "birds and their habitat"
FICKLE = """
from crawlproj.focus.method import Method

class Fickle(Method):
    '''Prefers high numbers until its third lesson, and low ones from then on.'''
    lessons = 0

    def rank(self, leads):
        shares = [int(lead.url.rpartition("/")[2]) / 100 for lead in leads]
        return shares if self.lessons < 3 else [1 - share for share in shares]

    def learn(self, lead, relevance):
        self.lessons += 1
"""


def test_what_was_learnt_survives_a_restart_and_is_there_for_the_report(product, web, database):
    site, wanted = cue_site(web, 1200)
    product.crawl(site.url("/p0"), "best_first", topic=TOPIC, crawl="unbroken", CLOSESPIDER_PAGECOUNT=100)
    unbroken = site.paths
    web.log.clear()
    product.crawl(site.url("/p0"), "best_first", topic=TOPIC, CLOSESPIDER_PAGECOUNT=80)
    product.crawl(None, "best_first", CLOSESPIDER_PAGECOUNT=20)
    assert len(site.paths) == len(set(site.paths)) == 100
    # Later choices part ways among near ties, since leads are scored again in another order.
    assert len(set(site.paths[80:90]) & set(unbroken[80:90])) >= 7
    assert statistics.mean(path in wanted for path in site.paths[80:]) >= 0.5
    assert {url for url, page in product.pages().items() if page.relevance > 0.5} == {
        site.url(path) for path in wanted.intersection(site.paths)
    }

    crawl, found = get_crawl(database, "test"), len(wanted.intersection(site.paths))
    assert learnt_words(database, crawl.id)[0][:2] == ("zork", "before the link")
    assert [row.pages for row in harvest_curve(database, crawl.id, 4)] == [25, 50, 75, 100]
    assert harvest_curve(database, crawl.id)[-1].harvest == pytest.approx(found / 100)
    assert {row.url for row in best_pages(database, crawl.id, 5)} <= set(map(site.url, wanted))
    assert "made with topic=birds" in product.crawl(None, "best_first", code=1, topic="trains").complaint


def test_priorities_rise_and_fall_across_sites_by_a_method_in_a_file(product, web, tmp_path):
    sites = [web.site(f"s{n}.test", {"*": html()}) for n in range(3)]
    urls = [sites[n % 3].url(f"/{n}") for n in range(60)]
    sites[0].routes["/"] = html(*urls)
    (tmp_path / "fickle.py").write_text(FICKLE)
    product.crawl(sites[0].url(), "best_first", topic=TOPIC, method="fickle.py")
    assert web.urls[1:] == [urls[59], urls[58], urls[57], *urls[:57]]


def test_seeds_go_first_and_then_the_links_of_the_best_page(product, web):
    routes = {"/birds": article(BIRDS[3], ("/b", ""), ("/old", "")), "/trains": article(TRAINS[0], ("/t", ""))}
    site = web.site(routes=routes | {"/old": moved("/new"), "/b": plain("text"), "/new": html(), "/t": html()})
    product.crawl([site.url("/birds"), site.url("/trains")], "best_first", topic=TOPIC, method="parent")
    assert (set(site.paths[:2]), set(site.paths[2:5]), site.paths[5:]) == (set(routes), {"/b", "/old", "/new"}, ["/t"])


def test_a_slow_server_does_not_hold_the_others_back(product, web):
    slow, quick = web.site("slow.test", {"/": html(wait=3)}), web.site("quick.test", {"/": html("/a"), "/a": html()})
    product.crawl([slow.url(), quick.url()], "best_first", topic=TOPIC)
    assert quick.log[-1].path == "/a"
    assert quick.log[-1].began < slow.log[-1].ended


def test_every_site_is_finished_when_the_frontier_has_room_for_few(product, web):
    sites = [web.site(f"s{n}.test", {"/": html("/a"), "/a": html()}) for n in range(6)]
    sites[0].routes["/"] = html("/a", *(site.url() for site in sites[1:]))
    product.crawl(sites[0].url(), "best_first", topic=TOPIC, FRONTIER_SITES=2)
    assert sorted(web.urls) == sorted(site.url(path) for site in sites for path in ("/", "/a"))


def test_another_worker_can_read_the_lessons_and_move_a_priority(product, web, database):
    site, _ = cue_site(web, 200)
    product.crawl(site.url("/p0"), "best_first", topic=TOPIC, CLOSESPIDER_PAGECOUNT=6)
    crawl = get_crawl(database, "test")
    lessons = lessons_after(database, crawl.id, 0, 100, learner=1)
    assert [(row.url, bool(row.clues)) for row in lessons] == [(url, url != web.urls[0]) for url in web.urls]

    site_id = database.value("select id from store.sites")
    best, *_, worst = pending_targets(database, crawl.id, {site_id: 1000})[site_id]
    assert [row.url for row in new_clues(database, crawl.id, {best.id: 0, worst.id: 99})] == [best.url]
    assert site_id in commit(database, crawl.id, Batch(priorities={best.id: -1.0, worst.id: 0.0}))
    first, *_, last = pending_targets(database, crawl.id, {site_id: 1000})[site_id]
    assert (first.id, last.id) == (worst.id, best.id)


def test_examples_at_urls_are_fetched_once_and_with_manners(product, web):
    routes = {"/robots.txt": plain("User-agent: *\nDisallow: /secret"), "/moved": moved("/heron")}
    shelf = web.site("shelf.test", routes | {"/heron": article(BIRDS[0]), "/sparrow": plain(BIRDS[1])})
    site = web.site(routes={"/": article(TRAINS[0], ("/owl", "")), "/owl": article(BIRDS[3])})
    refusal = product.crawl(site.url(), "best_first", code=1, examples=shelf.url("/secret"))
    assert "/secret is of no use (robots.txt)" in refusal.complaint
    assert web.urls == []
    examples = f"{shelf.url('/moved')},{shelf.url('/sparrow')}"
    product.crawl(site.url(), "best_first", examples=examples, CLOSESPIDER_PAGECOUNT=1)
    product.crawl(site.url(), "best_first", examples=examples)
    assert shelf.paths == ["/moved", "/heron", "/sparrow"]
    assert {url: page.relevance > 0.5 for url, page in product.pages().items()} == {site.url(): 0, site.url("/owl"): 1}
    assert "other examples" in product.crawl(site.url(), "best_first", code=1, examples=shelf.url("/heron")).complaint


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"topic": " "}, "needs a topic"),
        ({"examples": "blank"}, "have no text"),
        ({"topic": TOPIC, "method": "magic"}, "no method named 'magic'"),
    ],
)
def test_a_mistake_is_refused_before_any_request(product, web, tmp_path, arguments, complaint):
    (tmp_path / "blank").mkdir()
    (tmp_path / "blank" / "a.html").write_text("<title>Pictures</title><img src=a.png><script>code()</script>")
    assert complaint in product.crawl(web.site().url(), "best_first", code=1, **arguments).complaint
    assert (web.log, product.query("select * from crawls")) == ([], [])


def test_examples_are_read_as_people_save_them(tmp_path):
    (tmp_path / "more" / "Owl_files").mkdir(parents=True)
    (tmp_path / "a.TXT").write_text("Grey herons\r\n\r\nwade", "utf-16")
    (tmp_path / "more" / "Owl.htm").write_text("<title>Owl</title><p>Owls hunt <a href='../Barn_owl'>mice</a></p>")
    (tmp_path / "more" / "Owl_files" / "frame.html").write_text("<p>An advertisement</p>")
    (tmp_path / ".DS_Store").write_text("Bud1")
    (tmp_path / "list.csv").write_text("name;URL\nOwl;https://a.test/owl\n")
    found = [(example.title, example.text, example.links) for example in read_examples(str(tmp_path)).texts]
    assert found == [("", "Grey herons\nwade", ""), ("Owl", "Owls hunt mice", "Barn owl")]
    assert read_examples(str(tmp_path / "list.csv")).urls == ["https://a.test/owl"]
    with pytest.raises(UserError, match="no folder or file"):
        read_examples(str(tmp_path / "typo"))


@pytest.mark.parametrize(
    "text",
    [
        "url\tlabel\nhttp://a.test/x,y\t1\nhttp://a.test/z\t0\n",
        "My labels\n\nId;Relevant;URL\n0;YES;HTTP://A.test/x,y#top\n;;\n1;no;http://a.test/z\n",
        '"http://a.test/x,y",0.9\nhttp://a.test/z,0.2\n',
        "http://a.test/x,y;0,9\nhttp://a.test/z;0,2\n",
        "http://a.test/x,y true\nhttp://a.test/z false\n",
    ],
)
def test_labels_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "labels").write_text(text)
    assert read_labels(tmp_path / "labels") == {"http://a.test/x,y"}


def test_a_plain_list_labels_its_pages_relevant(tmp_path):
    (tmp_path / "labels").write_text("http://a.test/x,1\nhttp://a.test/z\n")
    assert read_labels(tmp_path / "labels") == {"http://a.test/x,1", "http://a.test/z"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("http://a.test/\t1\nhttp://a.test/z\tmaybe", "label on line 2"),
        ("http://a.test/\t1\nhttp://a.test/\t0", "different label"),
        ("http://a.test/\t1\t0", "which column"),
        ("http://a.test/\t0", "no page as relevant"),
        ("birds", "holds no URL"),
    ],
)
def test_unclear_labels_are_refused(tmp_path, text, complaint):
    (tmp_path / "labels").write_text(text)
    with pytest.raises(UserError, match=complaint):
        read_labels(tmp_path / "labels")


def compare(product, site, seed, *options, code=0):
    settings = ["DOWNLOAD_DELAY=0", "DELAY_FACTOR=0", f'DNS_OVERRIDES={{"*": [], "{site.host}": "{site.address}"}}']
    flags = [word for setting in settings for word in ("-s", setting)]
    return product.run("compare", "-a", f"seeds={site.url(seed)}", "-a", f"topic={TOPIC}", *flags, *options, code=code)


def rows_of(result):
    header, *rows = map(str.split, result.out.splitlines())
    return {row[0]: dict(zip(header[1:], map(float, row[1:]), strict=True)) for row in rows}


def test_compare_gives_each_method_the_same_start_and_budget_and_fetches_no_page_twice(product, web, tmp_path):
    site, wanted = cue_site(web, 900)
    (tmp_path / "targets.txt").write_text("\n".join(map(site.url, wanted)))
    options = "--warm-up", 60, "--budget", 40, "--targets", "targets.txt", "-o", "h.svg", "-o", "h.csv"
    rows = rows_of(compare(product, site, "/p0", *options))
    assert max(Counter(site.paths).values()) == 1
    assert list(rows) == ["evidence", "experience", "apprentice", "parent", "breadth_first"]
    assert rows["evidence"]["harvest"] > 0.6 > rows["breadth_first"]["harvest"]

    steps, warm_up = list(csv.DictReader((tmp_path / "h.csv").read_text().splitlines())), set(site.paths[:61])
    assert {step["url"] for step in steps} == set(map(site.url, site.paths[61:]))
    for name, row in rows.items():
        found = sum(step["url"].removeprefix(site.origin) in wanted for step in steps if step["method"] == name)
        expected = {"pages": 40, "relevant": found, "harvest": found / 40, "recall": found / len(wanted - warm_up)}
        assert row == pytest.approx(expected, abs=0.001)
    assert "Harvest ratio" in (tmp_path / "h.svg").read_text()


def test_compare_judges_by_labels_and_steps_round_what_cannot_be_fetched(product, web, tmp_path):
    links = "/secret", "/old", "/gone", "/list", "/a.zip", "/b", "http://nowhere.test/"
    routes = {"/robots.txt": plain("User-agent: *\nDisallow: /secret"), "/": html(*links), "/old": moved("/new")}
    site = web.site(routes=routes | {"/new": html(), "/b": html(), "/gone": Answer(status=404)})
    (tmp_path / "labels.csv").write_text(f"url,label\n{site.url('/new')},1\n{site.url('/b')},0\n")
    options = "--warm-up", 0, "--labels", "labels.csv", "--without", site.url("/list"), "--methods", "parent,evidence"
    rows = rows_of(compare(product, site, "/", *options, "-o", "h.csv"))
    assert sorted(site.paths) == ["/", "/b", "/gone", "/new", "/old"]
    assert rows["parent"] == rows["evidence"]
    assert rows["parent"]["relevant"] == 1
    assert "used up every link" in compare(product, site, "/b", code=1).complaint
