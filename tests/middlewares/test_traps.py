"""Endless sites are cut short, and honest ones that resemble them are not."""

import calendar
import itertools
import random
from collections import deque
from urllib.parse import parse_qs, urlsplit

import pytest

from crawlproj.items import Kind
from crawlproj.parsing.pages import PageReader
from crawlproj.parsing.traps import EchoWatch, repetition
from tests.support.web import html, moved

serial = itertools.count()


def page(text, *hrefs):
    return f"<p>{text}</p>" + "".join(f'<a href="{href}">go</a>' for href in hrefs)


def word(number):
    return "".join(random.Random(number).choices("abcdefghij", k=8))


def requests_spent(serve, most=20_000):
    """Crawl a site in memory with no depth limit, and return how many pages that took."""
    watch, queue, kinds, fetched = EchoWatch(150), deque(["http://a.test/"]), {"http://a.test/": Kind.PAGE}, set()
    while queue and len(fetched) < most:
        parts = urlsplit(url := queue.popleft())
        suspect = kinds[url] == Kind.SUSPECT
        if url in fetched or repetition(url) or (suspect and watch.judge(url)):
            continue
        fetched.add(url)
        body = serve(parts.path, {name: values[-1] for name, values in parse_qs(parts.query).items()}, url)
        read, document = PageReader().read(url, 200, {b"content-type": [b"text/html"]}, body.encode())
        watch.review(read, document, suspect)
        better = {link.target: link.kind for link in read.links if link.kind > kinds.get(link.target, -9)}
        kinds |= better
        queue.extend(better)
    return len(fetched)


def deepening(path, query, url):
    return page("Not found", *(f"{name}/" for name in ("news", "about", "img", "staff", "help", "jobs")))


def filters(path, query, url):
    return page("Ten products", *(f"{url}{'&' if query else '?'}f{k}={v}" for k in range(6) for v in "abc"))


def filters_in_the_path(path, query, url):
    return page("Ten products", *(f"{path.rstrip('/')}/{name}" for name in ("red", "blue", "big", "small", "new")))


def unknown_session_id(path, query, url):
    return page(f"The page {path}", *(f"/{name}?visitor={next(serial)}" for name in "abcde"))


def past_the_last_page(path, query, url):
    number = int(query.get("page", 0))
    return page(word(number) if number < 30 else "No results", f"/list?page={number + 1}")


def months(path, query, url):
    year, month = divmod(int(query.get("year", 2027)) * 12 + int(query.get("month", 1)) - 1, 12)
    steps = (divmod(year * 12 + month + step, 12) for step in (-1, 1))
    hrefs = [f"/cal?year={y}&month={m + 1}" for y, m in steps]
    return page(f"{calendar.month_name[month + 1]} {year}: no events", "/", *hrefs)


def months_and_days(path, query, url):
    _, _, year, month, *day = (path if path != "/" else "/events/2027/01").split("/")
    steps = (divmod(int(year) * 12 + int(month) - 1 + step, 12) for step in (-12, -1, 1, 12))
    days = [] if day else [f"/events/{year}/{month}/{number:02}" for number in range(1, 29)]
    return page(f"Events of {year}-{month} {day}", *(f"/events/{y}/{m + 1:02}" for y, m in steps), *days)


@pytest.mark.parametrize(
    "trap", [deepening, filters, filters_in_the_path, unknown_session_id, past_the_last_page, months, months_and_days]
)
def test_an_endless_site_is_cut_short(trap):
    assert requests_spent(trap) < 500


def catalogue(path, query, url):
    if path == "/item":
        return page("Sold out" if int(query["id"]) % 2 else f"Costs {query['id']}", "/", f"/item?id={query['id']}&v=2")
    number = int(query.get("page", 0))
    following = [f"/?page={number + 1}"] * (number < 299)
    return page(f"Page {number}", *following, *(f"/item?id={number * 5 + k}" for k in range(5)))


def mirrors(path, query, url):
    if path.count("/") == 1:
        return page("The manual", *(f"/v{number}/" for number in range(40)))
    if path.count("/") == 2 and path.endswith("/"):
        return page("The manual", *(f"part{number}/" for number in range(40)))
    return page(f"About {path.split('/')[2]}", "../")


def news_archive(path, query, url):
    if path.endswith("story"):
        return page("A story")
    number = 0 if path == "/" else (int(path[1:5]) - 1990) * 12 + int(path[6:8])
    following = [f"/{1990 + number // 12}/{number % 12 + 1:02}/"] * (number < 400)
    return page("Archive", *following, "story")


def gallery(path, query, url):
    number = int(query.get("photo", 0))
    return f'<img src="/{number}.jpg">' + page("Next", *[f"/?photo={number + 1}"] * (number < 599))


def framed(path, query, url):
    if path == "/":
        return page("Documents", *(f"/view?doc={number}" for number in range(500)))
    return f'<frameset><frame src="/text?doc={query["doc"]}">' if path == "/view" else page(f"Text {query['doc']}")


@pytest.mark.parametrize(("site", "size"), [(framed, 1001), (mirrors, 1641), (news_archive, 802), (gallery, 600)])
def test_an_honest_site_is_crawled_whole(site, size):
    assert requests_spent(site) == size


def test_a_catalogue_keeps_every_item_though_half_read_alike():
    items = set()

    def noted(path, query, url):
        items.add(query.get("id"))
        return catalogue(path, query, url)

    requests_spent(noted)
    assert len(items - {None}) == 1500


@pytest.mark.parametrize(
    ("path", "part"),
    [
        ("/ab/x/ab/x/ab/x/ab/", "ab"),
        ("/s?k=1&amp;k=1&amp;amp;k=1&k=1", "k=1"),
        ("/docs/api/docs/api/docs", None),
        ("/0/0/0/0/0/tile", None),
        ("/a/a/a/a/aardvark", None),
        ("/s?id=1&id=2&id=3&id=4&id=5", None),
    ],
)
def test_repetition_in_a_url(path, part):
    assert repetition(f"http://a.test{path}") == part


def test_a_crawl_records_and_names_its_traps(product, web):
    hops = web.site("hops.uni.test", {"*": lambda asked: moved(f"/{next(serial)}")})
    nest = web.site("nest.uni.test", {"*": html("ab/", "cd/")})
    loop = web.site("loop.uni.test", {"/": moved("/b"), "/b": moved("/")})
    product.crawl([hops.url(), nest.url(), loop.url()], REDIRECT_MAX_TIMES=5, TRAP_CREDIT=10)
    assert (len(hops.paths), loop.paths) == (6, ["/", "/b"])
    assert 7 + 10 <= len(nest.paths) < 40
    trapped = product.run("status", "test").out.partition("Sites with traps")[2]
    assert [site.origin in trapped for site in (hops, nest, loop)] == [True, True, False]
