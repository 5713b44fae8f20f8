"""What pages forbid is shown by no route, before a revisit or after it."""

from selectolax.lexbor import LexborHTMLParser

from crawlproj.report.site.app import make_app
from crawlproj.store.crawls import get_crawl
from crawlproj.store.encoding import row_id
from tests.search.test_search import urls
from tests.support.product import wait_until
from tests.support.web import Answer, html, moved


def showing(robots, *names):
    images = "".join(f'<img src="/{name}.png" alt="{name} by {robots}">' for name in names)
    return html(head=f"<meta name=robots content={robots}>", text=f'{images} <a href="/">home of {robots}</a>')


def test_a_file_is_shown_only_while_a_page_permits_it(product, web, database):
    shared = [f"shared{number}" for number in range(4)]
    pages = {f"/{word}": showing(word, f"{word}1", *shared) for word in ("noserve", "noindex", "noarchive")}
    pages |= {f"/{word}-gone": showing(word, f"{word}2") for word in ("noserve", "noindex", "noarchive")}
    pages |= {"/open": showing("all", "dropped", "old", *shared), "/shy": showing("all", "shy")}
    images = {"/old.png": moved("/moved.png"), "*": lambda asked: Answer(asked.path, mime="image/png")}
    site = web.site(routes=pages | images | {"/": html(*pages)})
    client = make_app(database.url, "localhost").test_client()

    def crawl(**settings):
        product.crawl([site.url(), site.url("/seed.png")], "media", FILES_STORE=product.folder / "files", **settings)

    def get(path, **arguments):
        wait_until(lambda: client.get("/media?crawl=test").status_code != 202)
        return client.get(path, query_string={"crawl": "test", **arguments}, buffered=True)

    def name(url):
        return url.rpartition("/")[2].removesuffix(".png")

    def served():
        crawl_id, files = get_crawl(database, "test").id, database.column("select url from media")
        assert len(set(files)) == 14
        return {name(url) for url in files if get("/file", id=row_id(crawl_id, url)).status_code == 200}

    def listed():
        return set(map(name, urls(database, "", 100, type="image")))

    crawl()
    lasting = {*shared, "moved", "seed"}
    assert served() == lasting | {"dropped", "shy"}
    assert listed() == lasting | {"dropped", "shy", "noarchive1", "noarchive2"}
    assert urls(database, '"by noserve"') == urls(database, "home noserve") == []
    assert urls(database, "home noarchive")[0] == site.url()

    for word in ("noserve", "noindex", "noarchive"):
        site.routes |= {f"/{word}": showing(word, *shared), f"/{word}-gone": Answer(status=404)}
    site.routes |= {"/open": showing("all", "old", *shared), "/shy": showing("noimageindex", "shy")}
    crawl(REVISIT_DAYS=0)
    assert served() == listed() == lasting
    assert len(LexborHTMLParser(get("/media").text).css(".gallery li")) == len(lasting)

    # A running crawl is ahead of its index.
    database.run("update store.pages set robots = 'noserve' where robots = 'all'")
    assert served() == {"seed"}
