"""COOKIES_FILE: who gets the cookies, where they never appear, and what is not followed."""

import gzip
import json

import pytest

from crawlproj.errors import UserError
from crawlproj.formats.cookies import Cookie, read_cookies
from crawlproj.parsing.logouts import label_logs_out, url_logs_out
from tests.support.product import whole_database
from tests.support.web import Answer, html, moved

LINES = "#HttpOnly_.uni.test\tTRUE\t/\tTRUE\t4102444800\tsso\thunter2\nwww.uni.test\tFALSE\t/a\tFALSE\t0\tempty\t\n"
COOKIES = [
    Cookie("uni.test", True, "/", True, 4102444800, "sso", "hunter2"),
    Cookie("www.uni.test", False, "/a", False, None, "empty", ""),
]
OBJECTS = [
    {"domain": ".uni.test", "secure": True, "expirationDate": 4102444800.5, "name": "sso", "value": "hunter2"},
    {"domain": "www.uni.test", "hostOnly": True, "path": "/a", "expires": -1, "name": "empty", "value": ""},
]


def cookie_file(product, *rows):
    text = "".join(
        f"{host}\t{host[0] == '.'}\t/\t{secure}\t{ends}\t{name}\thunter2\n" for host, name, secure, ends in rows
    )
    (product.folder / "cookies.txt").write_text(text)
    return "cookies.txt"


def names_sent(site):
    return {pair.split("=")[0] for asked in site.log for pair in asked.headers.get("Cookie", "").split("; ") if pair}


@pytest.mark.parametrize("all_cookies", [False, True])
def test_a_session_is_used_and_renewed_and_never_ended_stored_or_logged(product, web, all_cookies):
    session = ["hunter2"]

    def behind_login(asked):
        if f"id={session[-1]}" not in asked.headers.get("Cookie", "").split("; "):
            return Answer(status=403)
        session.append(f"hunter2-{len(session)}")
        links = '<a href="/x?do=9"><img></a> <a href="/x?do=9">Sign out</a>'
        renewal = {"Set-Cookie": f"id={session[-1]}; Path=/"}
        return html("/a", "/user/logout", "/bye", "/blog-outreach", text=links, headers=renewal)

    site = web.site(routes={"*": behind_login, "/bye": moved("/auth?action=SignOut")})
    file = cookie_file(product, (site.host, "id", False, 0))
    noisy = {"LOG_LEVEL": "DEBUG", "COOKIES_DEBUG": True, "COOKIES_ENABLED": all_cookies, "HTTPCACHE_ENABLED": True}
    stores = {"WARC_STORE": "kept", "HTTPCACHE_DIR": product.folder / "kept"}
    said = product.crawl(site.url(), COOKIES_FILE=file, **noisy, **stores).err
    assert sorted(site.paths) == ["/", "/a", "/blog-outreach", "/bye"]
    assert 403 not in {asked.status for asked in site.log}
    assert "3 URLs that may log out" in said
    kept = [path.read_bytes() for path in (product.folder / "kept").rglob("*") if path.is_file()]
    kept = b"".join(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data for data in kept)
    assert b"blog-outreach" in kept
    assert "hunter2" not in said + whole_database(product) + kept.decode("latin-1")


def test_cookies_go_only_to_their_own_hosts_and_only_within_the_seeds_domains(product, web):
    under, beside, bank = (web.site(host, {"*": html()}) for host in ("a.www.uni.test", "lab.uni.test", "bank.test"))
    site = web.site(routes={"/": html("/away", under.url(), bank.url()), "/away": moved(beside.url())})
    dotless = web.site("intranet", {"/": html()})
    rows = [(site.host, "own"), (".uni.test", "shared"), (bank.host, "bank"), (dotless.host, "plain")]
    unusable = [(site.host, "secure", True, 0), (site.host, "old", False, 1)]
    file = cookie_file(product, *((*row, False, 0) for row in rows), *unusable)
    product.crawl([site.url(), dotless.url()], "breadth_first", COOKIES_FILE=file)
    assert bank.paths == ["/"]
    sent = [names_sent(each) for each in (site, under, beside, bank, dotless)]
    assert sent == [{"own", "shared"}, {"shared"}, {"shared"}, set(), {"plain"}]


def test_a_page_is_asked_for_again_after_single_sign_on_has_set_its_cookie(product, web):
    site, sso = web.site(), web.site("sso.uni.test")
    site.routes["/"] = lambda asked: html() if "app=1" in asked.headers["Cookie"] else moved(sso.url())
    sso.routes["/"] = moved(site.url("/ticket"))
    site.routes["/ticket"] = moved("/", Set_Cookie="app=1")
    product.crawl(site.url(), COOKIES_FILE=cookie_file(product, (".uni.test", "sso", False, 0)))
    assert product.pages()[site.url()].status == 200


@pytest.mark.parametrize(("host", "ends", "words"), [("other.test", 0, "no cookie"), (".uni.test", 1, "only expired")])
def test_a_file_that_cannot_log_in_is_refused_before_any_request(product, web, host, ends, words):
    file = cookie_file(product, (host, "id", False, ends))
    assert words in product.crawl(web.site().url(), COOKIES_FILE=file, code=1).complaint
    assert web.log == []


@pytest.mark.parametrize(
    "data",
    [
        f"# Netscape HTTP Cookie File\n\n{LINES}".encode(),
        LINES.replace("\n", "\r\n").encode("utf-16"),
        LINES.replace("\t", "  ").replace("TRUE", "true").encode("utf-8-sig"),
        "".join('"' + line.replace("\t", '"\t"') + '"\n' for line in LINES.splitlines()).encode(),
        json.dumps(OBJECTS).encode(),
        json.dumps({"cookies": OBJECTS, "origins": []}).encode(),
    ],
)
def test_each_way_of_saving_cookies_reads_alike(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    assert read_cookies(tmp_path / "file") == COOKIES


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"\n\nid=hunter2", "Line 3"),
        (b"SQLite format 3\0hunter2", "export the cookies"),
        (b'[{"name": "id", "value": "hunter2"}]', "lacks a domain"),
        (b'[{"domain": "a.test", "name": "id", "value": "hunter2\\r\\nX: y"}]', "control character"),
        (b'[{"value": "hunter2"', "stops being JSON"),
        (b"# nothing", "holds no cookie"),
    ],
)
def test_a_bad_file_is_refused_without_being_quoted(tmp_path, data, words):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(UserError, match=words) as raised:
        read_cookies(tmp_path / "file")
    assert "hunter2" not in str(raised.value)


def test_logging_out_is_told_from_words_that_only_look_like_it():
    out = "/wp-login.php?action=logout /users/sign_out /Special:UserLogout /doLogOff.do /saml/SLO /oidc/end_session"
    others = "/blog-outreach /catalogoutline /design-office /login /slogan /signature /sessions /backend-session"
    assert [path for path in f"{out} {others}".split() if url_logs_out(f"http://uni.test{path}")] == out.split()
    labels = ["Log out (ada)", "Abmelden", "Se déconnecter", "Blog outline"]
    assert list(map(label_logs_out, labels)) == [True, True, True, False]


def test_a_sites_own_scripts_are_logged_in_and_cannot_log_out_and_another_sites_are_not(product, web):
    site, other = web.site(routes={"*": Answer("1", mime="text/javascript")}), web.site("other.test")
    site.routes["/"] = html(other.url(), text='<script src="/own.js"></script><script>fetch("/logout")</script>')
    other.routes["/"] = html(text=f'<script src="{site.url("/theirs.js")}"></script>')
    product.crawl(
        site.url(), "breadth_first", COOKIES_FILE=cookie_file(product, (site.host, "id", False, 0)), RENDER="always"
    )
    sent = {asked.path: "Cookie" in asked.headers for asked in site.log if asked.path != "/robots.txt"}
    assert sent == {"/": True, "/own.js": True, "/theirs.js": False}
