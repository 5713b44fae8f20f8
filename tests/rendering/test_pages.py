"""What is stored of a page whose scripts have run."""

from base64 import b64encode

from tests.support.apps import PROSE, application, data, in_each_browser, paths_linked, script, shell
from tests.support.web import Answer, html

PLAN = {"/": ["/a", "/b"], "/a": ["/c"], "/b": ["/"], "/c": []}
EDGES = {(path, to) for path, links in PLAN.items() for to in links}
SHADOW = """customElements.define("x-card", class extends HTMLElement {
    connectedCallback() { this.attachShadow({ mode: "open" }).innerHTML = '<a href="/inside">in</a><slot></slot>' }
});
document.getElementById("app").innerHTML = '<x-card><a href="/slotted">slot</a></x-card>'"""
ROUTER = """const pages = { "": ["#/guide", "#top"], "#/guide": ["#!deep", "#/"], "#!deep": ["/plain"] };
show(...pages[location.hash])"""
PLAIN_SPIDER = """import scrapy
class Titles(scrapy.Spider):
    name = "titles"
    async def start(self):
        yield scrapy.Request(self.seeds)
    def parse(self, response):
        yield {"title": response.css("title::text").get()}
        yield from response.follow_all(css="a")
"""
WAYS = {  # in which a page comes by the link /found
    "/timer": shell("setTimeout(() => setTimeout(() => show('/found'), 2000), 2000)"),
    "/frame": shell("requestAnimationFrame(() => show('/found'))"),
    "/ticking": shell("setInterval(() => {}, 10); onload = () => show('/found')"),
    "/module": shell(more="<script type=module>const { to } = await import('/to.js'); show(to)</script>"),
    "/late": shell("document.head.append(Object.assign(document.createElement('script'), { src: '/show.js' }))"),
    "/lazy": shell("setTimeout(() => import('/show.js'), 4000)"),
    "/xhr": shell("const r = new XMLHttpRequest(); r.open('GET', '/to'); r.onload = () => show(r.response); r.send()"),
    "/sync": shell("const r = new XMLHttpRequest(); r.open('GET', '/to', false); r.send(); show(r.response)"),
    "/written": shell("""document.write('<a href="/found">found</a>')"""),
    "/seen": shell("new IntersectionObserver((all) => all[0].isIntersecting && show('/found')).observe(app)"),
    "/state": shell("history.replaceState(undefined, ''); show(history.state ?? '/found')"),
    "/blank": shell("app.appendChild(document.createElement('iframe')).contentWindow.name; show('/found')"),
    "/fading": shell("app.animate([], 900).finished.then(() => show('/found'))"),
    "/alert": shell("alert('Welcome'); show('/found')"),
    "/surrogate": shell("document.title = '\\ud800\\0'; show('/found')"),
}


def edges(product, site, crawl="test"):
    return {tuple(url.removeprefix(site.origin) for url in link) for link in product.links(crawl)}


@in_each_browser
def test_an_application_gives_its_links_and_titles_and_its_script_is_fetched_once(product, web, chromium):
    site = web.site(routes=application(PLAN))
    assert "Not seen" not in product.crawl(site.url(), RENDER_CHROMIUM=chromium).out
    assert edges(product, site) == EDGES
    found = {url: (page.title, page.rendered, page.render_reason) for url, page in product.pages().items()}
    assert found == {site.url(path): (f"Page {path}", True, "shell") for path in PLAN}
    assert sorted(site.paths) == sorted(site.routes)
    assert "Its scripts were run: its HTML is an empty shell" in product.run("explain", "test", site.url()).out
    assert f"{site.origin}  4 pages  empty shells" in product.run("status", "test").out


@in_each_browser
def test_links_are_found_however_a_script_comes_by_them(product, web, chromium):
    others = {"/to.js": script("export const to = '/found'"), "/show.js": script("show('/found')")}
    others |= {"/to": Answer("/found"), "/shadow": shell(SHADOW), "*": html()}
    site = web.site(routes=WAYS | others | {"/": html(*WAYS, "/shadow")})
    product.crawl(site.url(), RENDER_CHROMIUM=chromium)
    expected = {(path, "/found") for path in WAYS} | {("/shadow", "/inside"), ("/shadow", "/slotted")}
    assert {edge for edge in edges(product, site) if edge[0] != "/"} == expected


@in_each_browser
def test_a_redirect_by_script_is_a_redirect_and_costs_a_page_none_of_its_links(product, web, chromium):
    routes = {"/": shell("location.replace('/later')"), "/later": shell("setTimeout(() => location = '/menu', 3000)")}
    routes |= {"/menu": shell("location.href = '/end'", '<a href="/a">a</a>'), "*": html()}
    site = web.site(routes=routes)
    product.crawl(site.url(), RENDER_CHROMIUM=chromium)
    tags = {target.removeprefix(site.origin): link.tag for (_, target), link in product.links().items()}
    assert tags == {"/later": "redirect", "/menu": "redirect", "/end": "refresh", "/a": "a"}
    assert product.pages()[site.url("/menu")].depth == 0
    assert sorted(site.paths) == ["/", "/a", "/end", "/later", "/menu"]


@in_each_browser
def test_hash_routes_are_pages_only_where_scripts_serve_them(product, web, chromium):
    site = web.site(routes={"/": shell(ROUTER), "/plain": html("#/no-route", "/other#/none"), "/other": html()})
    product.crawl(site.url(), RENDER_CHROMIUM=chromium)
    assert set(product.pages()) == {site.url(path) for path in ("/", "/#/guide", "/#!deep", "/plain", "/other")}
    assert site.paths.count("/") == 2
    assert "hash routes" in product.run("explain", "test", site.url("/#/guide")).out


def test_the_settled_page_gives_the_text_and_no_script_lifts_a_directive(product, web):
    lifting = shell("document.querySelector('meta').remove(); show('/hidden')", "<meta name=robots content=nofollow>")
    site = web.site(routes={"/": shell(f"app.innerHTML = '{PROSE}'; show('/lifting')"), "/lifting": lifting})
    product.crawl(site.url(), KEEP_TEXT=True)
    assert "does research" in product.query("select text from texts where url = %s", site.url())[0].text
    assert site.paths == ["/", "/lifting"]


def test_only_the_part_of_a_site_whose_scripts_add_links_is_rendered_throughout(product, web):
    still, lively = ([f"/{part}/{n}" for n in range(40)] for part in ("news", "staff"))
    routes = {"/": html(*still, *lively), "/count.js": script("window.seen = 1"), "*": html()}
    routes["/menu.js"] = script("""document.body.insertAdjacentHTML("beforeend", '<a href="/menu">Menu</a>')""")
    for paths, name in ((still, "count"), (lively, "menu")):
        routes |= {path: html("/", text=f'{PROSE}{path}<script src="/{name}.js"></script>') for path in paths}
    site = web.site(routes=routes)
    product.crawl(site.url())
    pages = product.pages()
    assert {source for source, target in edges(product, site) if target == "/menu"} == set(lively)
    assert 1 <= sum(pages[site.url(path)].rendered for path in still) <= 10
    assert {pages[site.url(path)].render_reason for path in still} == {"sample", "unneeded"}


def test_a_revisit_notices_new_data_behind_an_unchanged_shell(product, web):
    routes = application({"/": ["/a"]}, headers={"ETag": '"1"'})
    whole = routes["/"]
    site = web.site(routes=routes | {"/": lambda a: Answer(status=304) if a.headers["If-None-Match"] else whole})
    site.routes["*"] = html()
    product.crawl(site.url())
    product.crawl(site.url(), REVISIT_DAYS=0)
    assert product.pages()[site.url()].changes == 0
    site.routes["/api/"] = data({"title": "Page /", "links": ["/b"]})
    product.crawl(site.url(), REVISIT_DAYS=0)
    assert (paths_linked(product, site), product.pages()[site.url()].changes) == ({"/b"}, 1)

    site.routes["/api/"] = Answer(status=500)
    product.crawl(site.url(), REVISIT_DAYS=0, RETRY_TIMES=0, WARC_STORE="warcs")
    assert paths_linked(product, site) == {"/b"}
    assert "/api/" in product.pages()[site.url()].error


def test_a_crawl_without_a_browser_names_the_sites_that_need_one_and_a_later_run_mends_them(product, web):
    menu = html("/", "/x", text=f"{PROSE}<script>document.write('<a href=/y>y</a>')</script>", headers={"ETag": '"1"'})
    site = web.site(routes=application(PLAN))
    other = web.site("b.uni.test", {"/": lambda a: Answer(status=304) if a.headers["If-None-Match"] else menu})
    seeds = [site.url(), other.url()]
    for options in ({"RENDER": "never"}, {"RENDER": "auto", "RENDER_CHROMIUM": "false", "crawl": "broken"}):
        result = product.crawl(seeds, **options)
        assert "1 site in need of a browser" in result.out + result.err
        assert site.origin in result.out + result.err
    assert set(site.paths) <= {"/", "/app.js"}
    product.crawl(seeds, RENDER="auto", RETRY_ERRORS=True)
    assert {edge for edge in edges(product, site) if edge[0] in PLAN} == EDGES
    assert "browser" not in product.run("status", "test").out.replace("rendered in a browser", "")
    product.crawl(seeds, RENDER="auto", REVISIT_DAYS=0)
    assert "/y" in paths_linked(product, other)


def test_a_fleet_renders_and_always_renders_every_page_with_scripts(product, web):
    site = web.site(routes=application(PLAN))
    quiet = {f"/{n}": html(f"/{n + 1}", "/0", text=f"{PROSE}{n}<script>let n</script>") for n in range(8)}
    other = web.site("b.uni.test", quiet)
    product.crawl([site.url(), other.url("/0")], WORKERS=2, RENDER="always")
    assert {edge for edge in edges(product, site) if edge[0] in PLAN} == EDGES
    assert all(product.pages()[other.url(path)].rendered for path in quiet)


def test_settings_that_cannot_work_are_refused(product, web):
    seed = web.site().url()
    assert "auto, always or never" in product.crawl(seed, code=None, RENDER="yes").complaint
    assert "no program" in product.crawl(seed, code=None, RENDER_CHROMIUM="/no/such").complaint
    assert web.log == []


def test_a_plain_spider_gets_the_settled_page_and_follows_a_redirect_by_script(product, web):
    site = web.site(routes=application(PLAN) | {"/start": shell("location = '/'")})
    (product.folder / "plain.py").write_text(PLAIN_SPIDER)
    product.crawl(site.url("/start"), "plain.py", command="runspider", FEEDS='{"out.txt": {"format": "csv"}}')
    assert sorted((product.folder / "out.txt").read_text().splitlines()[1:]) == [f"Page {path}" for path in PLAN]
    assert edges(product, site) == EDGES | {("/start", "/")}
    assert all(page.rendered for page in product.pages().values())


def test_a_plain_spider_leaves_an_endless_chain_of_redirects_by_script(product, web):
    site = web.site(routes={"*": shell("location = location.pathname + 'x'")})
    (product.folder / "plain.py").write_text(PLAIN_SPIDER)
    product.crawl(site.url(), "plain.py", command="runspider", REDIRECT_MAX_TIMES=3)
    assert site.paths == ["/", "/x", "/xx", "/xxx"]


def test_a_focused_crawl_judges_and_search_finds_the_settled_page(product, web):
    texts = {"/a": "Volcanoes erupt lava and ash from magma. ", "/b": "The bank raised its rate of interest. "}
    routes = {
        path: shell(f"app.innerHTML = '<p>' + atob('{b64encode(20 * text.encode()).decode()}')")
        for path, text in texts.items()
    }
    site = web.site(routes=routes | {"/": shell("show('/a', '/b')")})
    product.crawl(site.url(), "best_first", topic="volcanoes and lava", KEEP_TEXT=True)
    pages, found = product.pages(), product.run("search", "test", "magma").out
    assert pages[site.url("/a")].relevance > pages[site.url("/b")].relevance
    assert [path for path in texts if site.url(path) in found] == ["/a"]
