"""Revisits, history and the adaptive schedule."""

import json
import random
import signal
from datetime import UTC, datetime, timedelta

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crawlproj.items import Link, Page
from crawlproj.store.crawling.pages import page_row, record_pages, record_revisits
from crawlproj.store.crawling.revisits import mark_due
from crawlproj.store.crawls import ensure_crawl
from crawlproj.store.queries.history import differences
from tests.support.product import wait_until
from tests.support.web import Answer, html, plain

START = datetime(2020, 1, 1, tzinfo=UTC)
MODIFIED = "Fri, 01 Jan 2010 00:00:00 GMT"


def validating(links):
    def serve(asked):
        if asked.path not in links:
            return Answer(status=404)
        tag = f'"{len(links[asked.path])}{"".join(links[asked.path])}"'
        if (asked.headers["If-None-Match"], asked.headers["If-Modified-Since"]) == (tag, MODIFIED):
            return Answer(status=304, mime=None)
        return html(*links[asked.path], headers={"ETag": tag, "Last-Modified": MODIFIED})

    return {"*": serve}


def test_a_revisit_is_conditional_and_its_changes_are_kept(product, web):
    links = {"/": ["/a", "/b"], "/a": ["/c", "/d"], "/b": ["/e"], "/c": [], "/d": [], "/e": ["/c"]}
    site = web.site(routes=validating(links))
    product.crawl(site.url())
    first, between = set(product.links()), datetime.now(UTC).isoformat()
    web.log.clear()
    assert "Nothing was due" in product.crawl(site.url()).err
    assert web.log == []

    links |= {"/a": ["/new"], "/new": []}
    del links["/d"]
    product.crawl(site.url(), REVISIT_DAYS=0)
    answers = {asked.path: asked.status for asked in site.log[1:]}
    assert answers == {"/": 304, "/b": 304, "/c": 304, "/e": 304, "/a": 200, "/new": 200, "/d": 404}
    assert (site.paths.count("/a"), site.paths.count("/d")) == (2, 2)  # each loss is confirmed
    assert len(site.paths) <= 7 + 2 + 2  # after a control page at most
    assert set(product.links()) == {(site.url(a), site.url(b)) for a in links for b in links[a]}
    pages = {url.removeprefix(site.origin): page for url, page in product.pages().items()}
    assert (pages["/"].status, pages["/"].visits, pages["/"].changes, pages["/a"].changes) == (200, 2, 0, 1)
    assert (pages["/c"].depth, pages["/d"].orphan) == (3, True)

    assert product.run("diff", "test", "--since", between).out.replace(site.origin, "").splitlines()[:-1] == [
        *("gained page /new", "lost   page /d"),
        *("gained link /a -> /new", "lost   link /a -> /c", "lost   link /a -> /d"),
    ]
    product.run("export", "test", "links", "--as-of", between, "-o", "then.jsonl")
    then = map(json.loads, (product.folder / "then.jsonl").read_text().splitlines())
    assert {(row["source"], row["target"]) for row in then} == first


def test_a_page_that_fails_on_a_revisit_keeps_its_links_until_it_answers(product, web):
    site = web.site(routes=validating({"/": ["/a"], "/a": []}))
    product.crawl(site.url())
    site.routes["/"] = Answer(status=503)
    product.crawl(site.url(), REVISIT_DAYS=0, RETRY_TIMES=0)
    page = product.pages()[site.url()]
    assert (page.status, page.error, len(product.links())) == (200, "HTTP 503", 1)
    del site.routes["/"]
    product.query("update store.pages set fetched_at = now() - interval '25 hours' returning id")
    web.log.clear()
    product.crawl(site.url())
    assert (site.paths, product.pages()[site.url()].error) == (["/"], None)


def test_a_forbidden_site_is_asked_again_when_its_time_comes(product, web):
    closed = web.site("closed.uni.test", {"/robots.txt": plain("User-agent: *\nDisallow: /"), "/": html()})
    site = web.site(routes={"/": html(closed.url())})
    product.crawl(site.url())
    del closed.routes["/robots.txt"]
    product.crawl(site.url(), REVISIT_DAYS=0)
    assert closed.paths == ["/"]


def test_a_continuous_crawl_waits_for_what_comes_due(product, web):
    links = {"/": []}
    site = web.site(routes=validating(links))
    crawl = product.start(site.url(), CONTINUOUS=True, REVISIT_DAYS=1 / 86400)
    wait_until(lambda: len(site.paths) >= 2)
    links |= {"/": ["/new"], "/new": []}
    wait_until(lambda: "/new" in site.paths)
    crawl.process.send_signal(signal.SIGINT)
    crawl.finish()
    first, second = [asked.began for asked in site.log if asked.path == "/"][:2]
    assert second - first >= 0.99


class Record:
    """Writes visits straight to the store, at any time."""

    def __init__(self, database, size):
        self.database, self._known = database, set()
        database.run("truncate store.urls, store.pages, store.links, store.page_changes, store.link_changes")
        self.crawl = ensure_crawl(database, "test", "domain", {})
        database.run(
            """insert into store.urls (id, site_id, crawl_id, depth, outcome, url)
            select n, 0, %s, 0, 'fetched', n from generate_series(0, %s) n""",
            [self.crawl.id, size - 1],
        )

    def visit(self, day, states):
        """`states` maps a page's number to its status, its links with their anchors, and its digest."""
        rows = {}
        for number, (status, anchors, digest) in states.items():
            links = [Link(str(target), anchor) for target, anchor in anchors.items()]
            page = Page(str(number), status, fetched_at=START + timedelta(day), digest=digest, links=links)
            rows[number] = page_row(number, page, list(anchors))
        record_pages(self.database, self.crawl.id, [row for n, row in rows.items() if n not in self._known])
        record_revisits(self.database, self.crawl.id, [row for n, row in rows.items() if n in self._known])
        self._known |= rows.keys()


numbers = st.integers(0, 3)
states = st.just((404, {}, 0)) | st.tuples(
    st.just(200), st.dictionaries(numbers, st.sampled_from(["", "a"])), st.just(0)
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.dictionaries(numbers, states), min_size=1, max_size=5))
def test_the_graph_at_any_date_and_the_diff_agree_with_plain_snapshots(database, visits):
    record, snapshots = Record(database, 4), [{}]
    for day, visit in enumerate(visits):
        record.visit(day, visit)
        snapshots.append(snapshots[-1] | visit)

    def things(snapshot):
        pages = {("page", str(n), None) for n, state in snapshot.items() if state[0] == 200}
        return pages | {("link", str(n), str(target)) for n, state in snapshot.items() for target in state[1]}

    for day, snapshot in enumerate(snapshots):
        moment = START + timedelta(day - 0.5)
        links = database.rows("select source, target, anchor from links_as_of('test', %s)", [moment])
        assert sorted(links) == sorted((str(n), str(t), a) for n, s in snapshot.items() for t, a in s[1].items())
        pages = database.rows("select url, status from pages_as_of('test', %s)", [moment])
        assert sorted(pages) == sorted((str(n), state[0]) for n, state in snapshot.items())
        ends = {START + timedelta(end - 0.5): snapshots[end] for end in range(day + 1, len(snapshots))}
        for until, later in (ends | {None: snapshots[-1]}).items():
            then, now = things(snapshot), things(later)
            wanted = {("gained", *thing) for thing in now - then} | {("lost", *thing) for thing in then - now}
            assert set(database.rows(differences(database, record.crawl, moment, until))) == wanted


def test_visits_that_find_no_change_add_no_history(database):
    record = Record(database, 2)
    for day in range(5):
        record.visit(day, {0: (200, {1: "one"}, 7)})
    assert not database.rows("select from store.page_changes union all select from store.link_changes limit 1")


def test_pages_that_change_are_visited_more_often_at_the_same_total_cost(database):
    record, visits, chance = Record(database, 20), [0] * 20, random.Random(1)
    due = range(20)
    for day in range(300):
        record.visit(day, {n: (200, {}, chance.getrandbits(60) if n < 5 else 0) for n in due})
        database.run("update store.urls set outcome = 'fetched' where outcome = 'pending'")
        mark_due(database, record.crawl.id, 15, START + timedelta(day + 1.5))
        due = [row.id for row in database.rows("select id from store.urls where outcome = 'pending'")]
        visits = [count + (n in due) for n, count in enumerate(visits)]
    assert min(visits[:5]) > 2.5 * max(visits[5:]) > 0
    assert 0.85 < sum(visits) / (20 * 300 / 15) < 1.15
