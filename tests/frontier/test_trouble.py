"""Trouble with a site or with our network never becomes a page's outcome."""

import json
import random
import signal
import time

import pytest

from tests.support.certificates import Certified
from tests.support.product import wait_until
from tests.support.random_web import RandomWeb
from tests.support.sites import prose
from tests.support.web import Answer, html, moved, plain

HANG_UP = Answer(status=None)
CLOUDFLARE = Answer("<title>Just a moment...</title>", 403, headers={"cf-mitigated": "challenge"})
ANUBIS = Answer('<title>Making sure</title><script id="anubis_challenge" type="application/json">{}</script>')
AWS = Answer("", 202, headers={"x-amzn-waf-action": "challenge"})
MAINTENANCE = html(text="Down for maintenance")


class Troubled:
    """A home page and others that link back to it. While `trouble` is set, it answers in their place."""

    def __init__(self, web, size=12, host="www.uni.test", **options):
        self.trouble, self.leaves = None, [f"/p{number}" for number in range(size)]
        self.site = web.site(host, {"*": self.answer, "/robots.txt": self.answer}, **options)
        self.home = self.site.url()
        self.links = {
            pair for leaf in map(self.site.url, self.leaves) for pair in [(self.home, leaf), (leaf, self.home)]
        }

    def answer(self, asked):
        if answer := self.trouble(asked) if callable(self.trouble) else self.trouble:
            return answer
        if asked.path == "/robots.txt":
            return plain("")
        return html(*(self.leaves if asked.path == "/" else ["/"]), text=prose(asked.path))

    def check(self, product):
        assert {pair for pair in product.links() if pair[0].startswith(self.home)} == self.links


def status(product):
    return json.loads(product.run("status", "test", "--json").out)


def not_seen(product):
    return {gap["kind"]: gap["examples"] or gap["count"] for gap in status(product)["not_seen"]}


def statuses(product):
    return {(page.status, page.error) for page in product.pages().values()}


def test_a_crawl_waits_for_its_network(product, web):
    sites = [Troubled(web, host=f"s{number}.uni.test") for number in range(5)]
    broken_at = []

    def broken_line(asked):
        if len(web.log) > 25 and not broken_at:
            broken_at.append(time.monotonic())
        return HANG_UP if broken_at and time.monotonic() < broken_at[0] + 4 else None

    for site in sites:
        site.trouble = broken_line
    said = product.crawl([site.home for site in sites], DOWNLOAD_DELAY=0.02).err
    assert "The network seems to be down" in said
    assert "is complete." in said
    assert statuses(product) == {(200, None)}
    for site in sites:
        site.check(product)
    assert status(product)["complete"] is True


@pytest.mark.parametrize("trouble", ["no name", "wrong certificate"])
def test_urls_stay_pending_while_a_known_site_cannot_be_reached(product, web, tmp_path, trouble):
    root = Certified("Root", authority=True)
    (tmp_path / "root.pem").write_bytes(root.pem)
    product.environment["SSL_CERT_FILE"] = str(tmp_path / "root.pem")
    site = Troubled(web, tls=Certified("www.uni.test", root).context())
    product.crawl(site.home, CLOSESPIDER_PAGECOUNT=3)
    if trouble == "no name":
        said = product.crawl(None, DNS_OVERRIDES='{"*": []}').err
    else:
        (tmp_path / "root.pem").write_bytes(Certified("Stranger", authority=True).pem)
        said = product.crawl(None).err
        (tmp_path / "root.pem").write_bytes(root.pem)
    assert "is complete" not in said
    assert (status(product)["pending"], statuses(product)) == (10, {(200, None)})
    assert list(not_seen(product)["sites"]) == [site.site.origin]
    assert "is complete." in product.crawl(None).err
    site.check(product)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (html(status=403), "HTTP 403"),
        (html(status=404), "HTTP 404"),
        (MAINTENANCE, "maintenance notice"),
        (html("/buy", text="This domain is for sale"), "lost their links"),
        ("parked", "it redirects to parking.test"),
        (CLOUDFLARE, "a bot check (Cloudflare)"),
        (ANUBIS, "a bot check (Anubis)"),
        (AWS, "a bot check (AWS WAF)"),
    ],
    ids=["403", "404", "maintenance", "for sale", "parked", "Cloudflare", "Anubis", "AWS"],
)
def test_a_bad_day_for_a_whole_site_leaves_its_graph_and_names_it(product, web, answer, problem):
    site, parking = Troubled(web), web.site("www.parking.test", {"*": html("/ad")})
    product.crawl(site.home)
    site.trouble = moved(parking.url()) if answer == "parked" else answer
    said = product.crawl(None, REVISIT_DAYS=0).err
    site.check(product)
    assert parking.url() not in product.outcomes()
    assert problem in not_seen(product)["sites"][site.site.origin]
    assert f"    {site.site.origin}: " in said
    assert status(product)["complete"] is False


@pytest.mark.parametrize("how", ["a later day", "the user's word"])
def test_a_change_to_a_whole_site_is_accepted_but_never_a_bot_check(product, web, how):
    gone, guarded = Troubled(web, 5, "gone.uni.test"), Troubled(web, 5, "guarded.uni.test")
    product.crawl([gone.home, guarded.home])
    gone.trouble, guarded.trouble = html(status=410), CLOUDFLARE
    product.crawl(None, REVISIT_DAYS=0)
    gone.check(product)
    if how == "a later day":
        product.query("update store.sites set trouble_since = trouble_since - interval '1 day' returning id")
    product.crawl(None, ACCEPT_SITES=None if how == "a later day" else "uni.test")
    assert {page.status for url, page in product.pages().items() if url.startswith(gone.home)} == {410}
    assert set(product.links()) == guarded.links
    assert list(not_seen(product)["sites"]) == [guarded.site.origin]


def test_one_page_that_is_removed_or_loses_its_links_is_believed_at_once(product, web):
    site = Troubled(web)
    product.crawl(site.home)
    site.trouble = lambda asked: {"/p3": html(status=404), "/p7": html(text="Nothing now")}.get(asked.path)
    assert "is complete." in product.crawl(None, REVISIT_DAYS=0).err
    assert site.links - set(product.links()) == {(site.site.url(path), site.home) for path in ("/p3", "/p7")}


def test_a_removed_page_is_believed_on_a_site_that_only_others_link_to(product, web):
    cited = web.site("cited.uni.test", {"/a": html(text="One"), "/b": html(text="Two")})
    product.crawl(web.site(routes={"/": html(cited.url("/a"), cited.url("/b"))}).url(), domains="uni.test")
    del cited.routes["/a"]
    make_due = """update store.pages set first_fetched_at = '2020-01-01', fetched_at = '2020-01-01'
        where id in (select id from store.urls where url = %s) returning id"""
    product.query(make_due, cited.url("/a"))
    assert "is complete." in product.crawl(None).err
    assert product.pages()[cited.url("/a")].status == 404


def test_a_bot_check_on_one_page_is_its_error_and_gives_no_links(product, web):
    site = Troubled(web)
    site.trouble = lambda asked: Answer(ANUBIS.body + '<a href="/solve">go</a>') if asked.path == "/p3" else None
    product.crawl(site.home)
    assert product.pages()[site.site.url("/p3")].error == "a bot check (Anubis)"
    assert site.site.url("/solve") not in product.outcomes()


def test_a_firewall_that_refuses_everything_is_soon_left_alone(product, web):
    site = Troubled(web, 150)
    site.trouble = lambda _: html(status=403) if len(web.log) > 10 else None
    product.crawl(site.home)
    assert sum(asked.status == 403 for asked in web.log) <= 15
    assert statuses(product) == {(200, None)}
    site.trouble = None
    product.crawl(None)
    site.check(product)


def test_a_members_folder_is_no_block_and_costs_few_more_requests(product, web):
    members = [f"/members/{number}" for number in range(60)]
    site = web.site(routes={"/": html(*members, "/last"), "/last": html(), "*": html(status=403)})
    assert "is complete." in product.crawl(site.url()).err
    assert [product.pages()[site.url(path)].status for path in (*members, "/last")] == [403] * 60 + [200]
    assert len(site.paths) < 62 * 1.5


def test_a_sitemap_that_fails_is_reported_and_read_by_the_next_run(product, web):
    site = web.site(routes={"/map.txt": Answer(status=503), "*": html()})
    site.routes["/robots.txt"] = plain(f"Sitemap: {site.url('/map.txt')}")
    assert "1 sitemap that failed" in product.crawl(site.url()).err
    assert not_seen(product) == {"sitemaps": {site.url("/map.txt"): "HTTP 503"}}
    site.routes["/map.txt"] = plain(site.url("/listed"))
    assert "is complete." in product.crawl(None).err
    assert site.url("/listed") in product.pages()


def test_just_the_errors_can_be_retried(product, web):
    site = Troubled(web, 4)
    site.trouble = lambda asked: {"/p1": Answer(status=500), "/p2": html(status=404)}.get(asked.path)
    assert "RETRY_ERRORS" in product.crawl(site.home).err
    site.trouble = None
    web.log.clear()
    product.crawl(None, RETRY_ERRORS=True)
    assert sorted(site.site.paths) == ["/p1", "/p2"]
    site.check(product)


def test_limits_are_named_with_their_cures(product, web):
    site = web.site(routes={"/": html("/a", "/b", "/c"), "*": html("/far")})
    said = product.crawl(site.url(), DEPTH_LIMIT=1, HOST_PAGE_BUDGET=3).err
    assert not_seen(product) == {"depth": 1, "budget": 1}
    for text in (said, product.run("status", "test").out):
        assert "1 URL beyond the depth limit: raise DEPTH_LIMIT." in text
        assert "1 URL beyond a host's budget: raise HOST_PAGE_BUDGET." in text
    assert "is complete, apart from what it could not see" in said


def test_many_failing_sites_make_few_lines(product, web):
    sick = web.site("s0.uni.test", {"/robots.txt": Answer(status=503)})
    sites = [sick, *(web.site(f"s{number}.uni.test", sick.routes) for number in range(1, 20))]
    hub = web.site(routes={"/": html(*(site.url() for site in sites))})
    said = product.crawl(hub.url()).err
    assert "20 sites in trouble" in said
    assert sum(".uni.test" in line for line in said.splitlines()) <= 7


def test_time_for_which_the_process_was_stopped_is_not_the_servers(product, web):
    site = web.site(routes={"/": html("/slow", "/next"), "/slow": html(wait=0.3), "/next": html()})
    crawl = product.start(site.url(), DELAY_FACTOR=5, DOWNLOAD_TIMEOUT=4)
    wait_until(lambda: "/slow" in site.paths)
    crawl.process.send_signal(signal.SIGSTOP)
    time.sleep(6)
    crawl.process.send_signal(signal.SIGCONT)
    assert "is complete." in crawl.finish().err
    assert statuses(product) == {(200, None)}
    assert max(pause for _, pause in web.pauses(site.address)) < 6 * 5


def test_a_crowded_server_holds_up_no_other_site(product, web):
    blogs = web.site("blogs.test", {"*": html("/a", "/b")})
    others = [web.site(f"s{number}.test", {"*": html("/a", "/b")}) for number in range(5)]
    web.addresses |= {f"b{number}.blogs.test": blogs.address for number in range(300)}
    hub = web.site("hub.test", {"/more": html(*(site.url() for site in others))})
    hub.routes["/"] = html(*(f"http://b{number}.blogs.test:{blogs.port}/" for number in range(300)), "/more")
    product.start(hub.url(), "breadth_first", DOWNLOAD_DELAY=0.2, FRONTIER_SITES=100)
    wait_until(lambda: all(len(site.paths) == 3 for site in others))
    assert len(blogs.log) < 100


def test_a_fleet_and_a_plain_crawl_on_one_machine_share_a_servers_pause(product, web):
    site = Troubled(web, 10)
    crawls = [product.start(site.home, crawl=f"w{n}", WORKERS=n, DOWNLOAD_DELAY=0.3) for n in (1, 2)]
    for crawl in crawls:
        crawl.finish()
    assert len(site.site.paths) == 22
    assert min(pause for _, pause in web.pauses(site.site.address)) >= 0.295


def test_more_sites_than_open_files_are_all_crawled(product, web):
    sites = [web.site(f"s{number}.uni.test", {"/": html()}) for number in range(200)]
    product.prefix = ["sh", "-c", 'ulimit -n 160 && exec "$@"', "sh"]
    assert "is complete." in product.crawl([site.url() for site in sites], DOWNLOAD_DELAY=0.01).err
    assert [page.status for page in product.pages().values()] == [200] * 200


def test_pages_stored_while_the_clock_was_ahead_are_due(product, web):
    site = Troubled(web, 3)
    product.crawl(site.home)
    for days in (0, 30):
        product.query("update store.pages set fetched_at = fetched_at + interval '1 year' returning id")
        web.log.clear()
        product.crawl(None, REVISIT_DAYS=days)
        assert len(site.site.paths) == 4


def test_pages_with_a_bad_certificate_are_due_once_the_setting_changes(product, web):
    forged = Troubled(web, 2, "forged.uni.test", tls=Certified("forged.uni.test").context())
    site = web.site(routes={"/": html(forged.home)})
    assert "DOWNLOAD_VERIFY_CERTIFICATES" in product.crawl(site.url()).err
    assert "is complete." in product.crawl(None, DOWNLOAD_VERIFY_CERTIFICATES=False).err
    forged.check(product)


@pytest.mark.parametrize("seed", [2, 6, 10, 15])
def test_troubles_at_random_end_in_the_true_graph(product, web, seed):
    chance, truth = random.Random(seed), RandomWeb(web, seed, size=80)
    parking = web.site("www.parking.test", {"*": html("/ad")})
    kinds = [HANG_UP, Answer(status=503), html(status=403), CLOUDFLARE, ANUBIS, AWS, MAINTENANCE, moved(parking.url())]
    troubles = []  # each has its sites, the requests of the run during which it lasts, and its answer

    def through_trouble(routes):
        def answer(asked):
            now = (answer for sites, lasts, answer in troubles if asked.site in sites and len(web.log) in lasts)
            return next(now, None) or routes.get(asked.path) or plain("", status=404)

        return {"*": answer, "/robots.txt": answer}

    for site in truth.sites:
        site.routes = through_trouble(site.routes)
    options = {"domains": "uni.test", "NETWORK_PATIENCE": 2}
    for revisit in (None, 0):
        for _ in range(4):
            start, sites = chance.randrange(3, 70), chance.sample(truth.sites, chance.choice([1, 1, 2, 4]))
            troubles.append((sites, range(start, start + chance.choice([10, 30, 10_000])), chance.choice(kinds)))
        web.log.clear()
        product.crawl(truth.seed, code=None, REVISIT_DAYS=revisit, **options)
        troubles.clear()
        assert "is complete." in product.crawl(truth.seed, **options).err
        truth.check(product)
    assert "/ad" not in parking.paths
