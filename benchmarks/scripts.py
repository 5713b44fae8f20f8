"""What rendering costs, and how much of a visitor's view it gets.

    python -m benchmarks.scripts mixed [PAGES] | overhead FOLDER [ROUNDS] | fidelity FOLDER [SETTING=VALUE ...]

FOLDER has a folder of real HTML for each site, and `benchmarks/scripted-sites FOLDER` makes one for `fidelity`. `mixed`
and `fidelity` need `chromium`, and `mixed` needs Crawlee's adaptive crawler, under the Python that PEERS_PYTHON names.
"""

import json
import random
import resource
import shutil
import statistics
import sys
from collections import defaultdict
from contextlib import suppress

from benchmarks.bench import NO_DELAY, bench, seal
from benchmarks.crawl import HERE, PYTHON
from benchmarks.webs import Manuals, Trees, served
from crawlproj.parsing.urls import normalise, origin_of

COMPARED, CRAWLED = 5, 100  # pages of each site
SCRIPTS = {
    "/count.js": "window.visits = [location.pathname]",
    "/menu.js": """document.body.insertAdjacentHTML("beforeend", '<a href="/menu">Menu</a>')""",
    "/app.js": "fetch('/api' + location.pathname).then((r) => r.text()).then((html) => (app.innerHTML = html))",
}


class Mixed(Trees):
    """Of each ten hosts, one is an application, one has a menu made by a script, and four have an idle script."""

    KINDS = ("/app.js", "/menu.js", *["/count.js"] * 4, *[None] * 4)

    def answer(self, host, path):
        script = self.KINDS[host % 10]
        if path in SCRIPTS:
            return "text/javascript", SCRIPTS[path].encode(), 0
        if not (page := super().answer(host, "/0" if path == "/menu" else path.removeprefix("/api"))):
            return None
        if path.startswith("/api"):
            return "text/plain", page[1], 0
        body = b'<!doctype html><div id="app"></div>' if script == "/app.js" else page[1]
        return "text/html", body + f'<script src="{script}"></script>'.encode() * bool(script), 0


def rows(place, name, table):
    place.crawlproj("export", name, table, "-o", f"{name}-{table}.jsonl")
    return map(json.loads, (place.folder / f"{name}-{table}.jsonl").read_text().splitlines())


def clicks(place, name):
    return {(row["source"], row["target"]) for row in rows(place, name, "links") if row["tag"] == "a"}


def mixed(place, pages=100):
    """Time and links found beside Crawlee's adaptive crawler. RENDER=always gives the true links."""
    with served(Mixed(10, int(pages))) as web:
        place.crawl("always", web.seeds, RENDER="always", **NO_DELAY)
        ours = place.crawl("auto", web.seeds, **NO_DELAY)
        (listing := place.folder / "peer-seeds.txt").write_text("\n".join(web.seeds))
        theirs = place.run(PYTHON, HERE / "crawlee_adaptive.py", listing)
    seen = map(json.loads, (place.folder / "peer.jsonl").read_text().splitlines())
    truth, peer_links = clicks(place, "always"), {(page["url"], link) for page in seen for link in page["links"]}
    for name, timed, found in (("crawlproj", ours, clicks(place, "auto")), ("Crawlee", theirs, peer_links)):
        print(f"{name}: {timed.seconds:.1f} s, {len(found & truth):,} of {len(truth):,} links")
    print(place.value("select count(*) from pages where crawl = 'auto' and rendered"), "pages were rendered")


def overhead(place, folder, rounds=5):
    """The time that RENDER=auto takes, beside RENDER=never."""
    times = defaultdict(list)
    with served(Manuals(folder)) as web:
        for number in range(int(rounds)):
            for mode in ("never", "auto"):
                before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                seconds = place.crawl(f"{mode}{number}", web.seeds, RENDER=mode, **NO_DELAY).seconds
                times[mode].append((seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before))
                print(f"  {mode}: {seconds:.2f} s", flush=True)
    for mode, runs in times.items():
        print("{}: {:.2f} s, and {:.2f} s of CPU".format(mode, *map(statistics.median, zip(*runs, strict=True))))
    print(place.crawlproj("status", "auto0").out)


def fidelity(place, folder, *settings):
    """For some pages of each site, the links that Chromium shows once it is idle, and those that a crawl stored."""
    from playwright.sync_api import Error, sync_playwright

    options = NO_DELAY | {"HOST_PAGE_BUDGET": CRAWLED} | dict(setting.split("=") for setting in settings)
    with served(manuals := Manuals(folder)) as web, sync_playwright() as playwright:
        place.crawl("real", web.seeds, **options)
        stored, pages = defaultdict(set), list(rows(place, "real", "pages"))
        for source, target in clicks(place, "real"):
            stored[source].add(normalise(target))
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for name, seed in zip(manuals.names, web.seeds, strict=True):
            own = [p for p in pages if origin_of(p["url"]) == origin_of(seed) and p["mime"] == "text/html"]
            urls, shown = sorted(page["url"] for page in own), set()
            compared = random.Random(1).sample(urls, min(COMPARED, len(urls)))
            for url in list(compared):
                with suppress(Error):
                    tab.goto("about:blank")
                    tab.goto(url, wait_until="networkidle")
                    tab.wait_for_timeout(1000)
                    hrefs = tab.locator("a[href]").evaluate_all("links => links.map((link) => String(link.href))")
                    if normalise(tab.url) == normalise(url):
                        shown |= {(url, link) for link in map(normalise, hrefs) if link and link != normalise(url)}
                        continue
                compared.remove(url)  # it redirects
            found = {(url, link) for url in compared for link in stored[url] if link != normalise(url)}
            print(
                f"{name}: {len(found & shown):,} of {len(shown):,} links, and {len(found - shown):,} others;",
                f"{sum(page['rendered'] for page in own)} of {len(own)} pages rendered.",
                *(f"\n  missed on {url}: {link}" for url, link in sorted(shown - found)[:3]),
                flush=True,
            )
    print(place.crawlproj("status", "real").out)


if __name__ == "__main__":
    seal()
    with bench() as place:
        {job.__name__: job for job in (mixed, overhead, fidelity)}[sys.argv[1]](place, *sys.argv[2:])
