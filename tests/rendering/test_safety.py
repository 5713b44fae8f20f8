"""The browser is confined, and a page that misbehaves costs only itself."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from crawlproj.rendering.cdp import Connection
from crawlproj.rendering.pool import BrowserPool
from crawlproj.runtime.processes import python_module
from tests.support.apps import in_each_browser, paths_linked, shell
from tests.support.product import wait_until
from tests.support.web import Answer, html

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def browsers_of(crawl):
    found = []
    for process in psutil.Process(crawl.process.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * any(name in process.exe() for name in ("/lightpanda", "/chromium"))
    return found


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def waiting(web):
    """A site whose page is in the browser until `release` is set."""
    release = threading.Event()
    routes = {"/": shell("fetch('/wait').then(() => show('/found'))", '<a href="/plain">plain</a>'), "*": html()}
    site = web.site(routes=routes | {"/wait": lambda _: (release.wait(60), Answer())[1]})
    site.release = release
    yield site
    release.set()


@linux_only
@in_each_browser
def test_the_browser_has_no_secret_root_or_port_and_ends_with_a_killed_crawl(product, waiting, chromium):
    product.environment["API_TOKEN"] = "secret"
    crawl = product.start(waiting.url(), RENDER_CHROMIUM=chromium)
    wait_until(lambda: "/wait" in waiting.paths)
    browsers = browsers_of(crawl)
    assert all(0 not in process.uids() for process in browsers)
    assert not {"API_TOKEN", "CRAWLPROJ_DATABASE_URL"} & browsers[0].environ().keys()
    assert browsers[0].net_connections("inet") == []
    if os.geteuid() == 0:
        assert Path(f"/proc/{browsers[0].pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()
    folder = Path(browsers[0].cwd())
    crawl.kill()
    wait_until(lambda: all(map(has_ended, browsers)) and not folder.exists())


def test_a_crawl_that_meets_no_scripts_starts_no_browser(product, web):
    """This browser would fail, and the crawl would say so."""
    site = web.site(routes={"/": html("/a", head='<script type="application/ld+json">{}</script>'), "/a": html()})
    result = product.crawl(site.url(), RENDER_CHROMIUM="false")
    assert "browser" not in result.out + result.err
    assert {(page.rendered, page.render_reason) for page in product.pages().values()} == {(False, None)}


def test_a_page_that_is_being_rendered_when_the_crawl_is_stopped_stays_pending(product, waiting):
    crawl = product.start(waiting.url())
    wait_until(lambda: "/wait" in waiting.paths)
    crawl.process.send_signal(signal.SIGTERM)
    crawl.finish(code=None)
    assert product.outcomes() == {waiting.url(): "pending"}
    waiting.release.set()
    product.crawl(waiting.url())
    assert paths_linked(product, waiting) == {"/found", "/plain"}


def test_a_page_whose_browser_crashes_keeps_the_links_of_its_html(product, waiting):
    waiting.routes["/plain"] = shell("show('/next')")
    crawl = product.start(waiting.url())
    wait_until(lambda: "/wait" in waiting.paths)
    [browser] = browsers_of(crawl)
    browser.kill()
    waiting.release.set()
    crawl.finish()
    assert "crashed" in product.pages()[waiting.url()].render_problem
    assert (paths_linked(product, waiting), paths_linked(product, waiting, "/plain")) == ({"/plain"}, {"/next"})


def test_a_page_whose_browser_stalls_is_given_to_another(monkeypatch):
    monkeypatch.setattr("crawlproj.rendering.visit.WALL_SECONDS", 5)
    tell, navigations = Connection.tell, []

    def losing_the_first_navigation(connection, method, **parameters):
        if method == "Page.navigate":
            navigations.append(connection)
        return 0 if method == "Page.navigate" and len(navigations) == 1 else tell(connection, method, **parameters)

    async def render():
        pool = BrowserPool(None, "test", None)
        try:
            return await pool.render("http://www.uni.test/", shell("show('/found')").body)
        finally:
            await pool.close()

    monkeypatch.setattr(Connection, "tell", losing_the_first_navigation)
    assert b'href="/found"' in asyncio.run(render()).body
    assert len(set(navigations)) == 2


@in_each_browser
def test_pages_that_pass_a_limit_keep_their_links_and_hold_up_no_other(product, web, chromium):
    hoard = "const all = []; for (let n = 0; n < 24; n++) all.push(new Uint8Array(2 ** 26).fill(1)); for (;;);"
    routes = {"/": html("/loop", "/hoard", "/fine"), "/fine": shell("show('/soon')"), "*": html()}
    routes |= {"/loop": shell("for (;;);", '<a href="/kept">kept</a>'), "/hoard": shell(hoard)}
    site = web.site(routes=routes)
    product.crawl(site.url(), RENDER_CHROMIUM=chromium)
    pages = product.pages()
    assert "time limit" in pages[site.url("/loop")].render_problem
    assert "memory limit" in pages[site.url("/hoard")].render_problem
    assert site.paths.index("/soon") < site.paths.index("/kept")


@in_each_browser
def test_no_page_sees_the_cookies_or_storage_of_another(product, web, chromium):
    first = shell("document.cookie = 'a=1'; localStorage.setItem('a', 1); show('/second')")
    site = web.site(routes={"/": first, "/second": shell("show(`/${document.cookie}${localStorage.length}`)")})
    product.crawl(site.url(), RENDER_CHROMIUM=chromium)
    assert paths_linked(product, site, "/second") == {"/0"}


@linux_only
def test_a_confined_program_reads_none_of_the_users_files(home):
    from landlock import LandlockError, landlock_abi_version

    try:
        landlock_abi_version()
    except LandlockError:
        pytest.skip("the kernel lacks Landlock")
    (folder := home / "browser").mkdir()
    for file in (own := folder / "own", private := home / "private"):
        file.write_text(file.name)
        file.chmod(0o644)
    job = {"folder": str(folder), "command": ["/bin/cat", str(own), str(private)], "environment": {}}
    command = python_module("crawlproj.rendering.sandbox", json.dumps(job | {"own_sandbox": False, "pipe": None}))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as supervisor:
        assert supervisor.stdout.read() == b"own"
