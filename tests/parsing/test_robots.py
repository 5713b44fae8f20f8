"""robots.txt, by RFC 9309."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.parsing.robots import SIZE_LIMIT, Robots, robot_name


def robots(text):
    return Robots(text.replace("|", "\n").encode("utf-8", "surrogateescape"), "crawlproj")


@pytest.mark.parametrize(
    ("text", "path", "allowed"),
    [
        ("User-agent: *|Disallow: /|User-agent: CrawlProj/2.0|Disallow: /x", "/a", True),
        ("User-agent: *|Disallow: /|User-agent: crawlproj", "/a", True),
        ("User-agent: crawl|Disallow: /", "/a", True),
        ("User-agent: crawlproj-images|Disallow: /", "/a", True),
        (
            "User-agent: crawlproj|Disallow: /b|User-agent: x|Disallow: /|User-agent: crawlproj|Disallow: /a",
            "/a",
            False,
        ),
        ("User-agent: crawlproj|Crawl-delay: 1|Sitemap: /s||User-agent: other|Disallow: /", "/a", False),
        ("User-agent: crawlproj|Disallow:|User-agent: other|Disallow: /", "/a", True),
        ("Disallow: /|User-agent: *", "/a", True),
        ("\ufeffuser-agent : * # all\rDISALLOW:/a # no\r\n", "/a", False),
        ("User-agent: *|Disallow: /a|Allow: /a", "/a", True),
        ("User-agent: *|Disallow: /|Allow: /index.html", "/", False),
        ("User-agent: *|Disallow: /|Allow: /index.html", "/index.html", True),
        ("User-agent: *|Disallow: /é", "/%C3%A9", False),
        ("User-agent: *|Disallow: /caf\udce9", "/caf%E9", False),
        ("User-agent: *|Disallow: /%7Ejo", "/~jo", False),
        ("User-agent: *|Disallow: /a%2Fb", "/a/b", True),
        ("User-agent: *|Disallow: /a\x0cb", "/a", True),
        ("<html><body>Disallow: /</body></html>", "/a", True),
    ],
)
def test_the_right_group_and_rule_decide(text, path, allowed):
    assert robots(text).allows(f"http://a.test{path}") is allowed


@pytest.mark.parametrize(
    ("text", "delay"),
    [
        ("User-agent: *|Crawl-delay: 2.5", 2.5),
        ("User-agent: *|Crawl-delay: 1||User-agent: other|Crawl-delay: 30", 1),
        ("User-agent: *|Crawl-delay: 9|Disallow: /x|User-agent: crawlproj|Crawl-delay: 3s", 3),
        ("User-agent: *|Request-rate: 1/5", 5),
        ("User-agent: *|Crawl-delay: never", 0),
    ],
)
def test_the_delay_is_the_one_meant_for_us(text, delay):
    assert robots(text).delay == delay


def test_only_the_start_of_a_huge_file_is_read_and_never_half_a_rule():
    start = "User-agent: *|Disallow: /a|#"
    huge = robots(start + "x" * (SIZE_LIMIT - len(start) - 12) + "|Disallow: /b|Disallow: /c")
    assert [huge.allows(f"http://a.test/{name}") for name in "abc"] == [False, True, True]


@pytest.mark.parametrize(
    ("rule", "path", "matches"),
    [
        ("/foo/bar?baz=https://foo.bar", "/foo/bar?baz=https%3A%2F%2Ffoo.bar", True),
        ("/foo/bar?baz=https%3a%2f%2ffoo.bar", "/foo/bar?baz=https://foo.bar", True),
        ("/*url=https://", "/go?url=https%3A%2F%2Fb.test", True),
        ("/foo/bar/%62%61%7A", "/foo/bar/baz", True),
        ("/wiki/Special:", "/wiki/Special%3ASearch", True),
        ("/*?", "/a?", True),
        ("/*?", "/a%3Fb", False),
        ("/a%3Fb", "/a?b", False),
        ("/*&sort=", "/?q=a%26sort%3D1", False),
        ("/*?sort=", "/login?next=/list%3Fsort%3D1", False),
        ("/*?sort=", "/login?next=/list?sort=1", True),
        ("/*%2F", "/a?next=%2f", True),
        ("/*%", "/a%2Cb", True),
        ("/*2", "/a,b", False),
        ("/a-%2A.html", "/a-*.html", True),
        ("/a-%2A.html", "/a-b.html", False),
        ("/foo-%24", "/foo-$", True),
        ("/a$b", "/a$b", True),
        ("/a b", "/a%20b", True),
        ("/a", "/%2561", False),
        ("/*a*a$", "/a", False),
        ("/", "/robots.txt", False),
    ],
)
def test_an_escape_equals_its_character_unless_that_is_a_delimiter(rule, path, matches):
    assert robots(f"User-agent: *|Disallow: {rule}").allows(f"http://a.test{path}") is not matches


CHROME = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
PHONE = "Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X Build/MMB29P) AppleWebKit/537.36 (KHTML, like Gecko) Mobile"


@pytest.mark.parametrize(
    ("user_agent", "name"),
    [
        ("LabBot/2.1 (+https://lab.test)", "labbot"),
        ("Survey (compatible; Mozilla/5.0)", "survey"),
        ("Mozilla/5.0 (compatible; unibot/1.0)", "unibot"),
        ("Mozilla/5.0 (compatible; Uni-Survey; +https://uni.test/bot.html)", "uni-survey"),
        ("Mozilla/5.0 (compatible; archive.test_bot +http://archive.test/)", "archive.test_bot"),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; Survey/1.2; +https://uni.test)", "survey"),
        ("Mozilla/5.0 (compatible; MSIE 9.0; Windows NT 6.1; Trident/5.0) Survey/2", "survey"),
        ("Mozilla/5.0 (compatible; Linux x86_64; Survey/2.0; robots@uni.test)", "survey"),
        ("Mozilla/5.0 (Survey; +https://uni.test/crawler)", "survey"),
        ("Mozilla/5.0 (Windows NT 10.0; rv:130.0) Gecko/20100101 Firefox/130.0 (Survey)", "survey"),
        (f"{PHONE} (compatible; Survey/2.1)", "survey"),
        (f"{CHROME} (UniBot/0.1; +http://uni.test)", "unibot"),
        (f"{CHROME} Vivaldi/7.0 UniCrawler", "unicrawler"),
        (f"{CHROME} Survey", "survey"),
        (CHROME, "mozilla"),
        (PHONE, "mozilla"),
    ],
)
def test_the_robots_name_is_the_first_word_or_the_one_after_a_browsers(user_agent, name):
    assert robot_name(user_agent) == name


paths = st.text("ab/", max_size=5).map("/{}".format)
patterns = st.builds("/{}{}".format, st.text("ab/*", max_size=4), st.sampled_from(["", "$"]))


@given(st.lists(st.tuples(st.booleans(), patterns), max_size=6), st.lists(paths, min_size=10, max_size=10))
def test_matching_agrees_with_the_rfc_written_plainly(rules, some):
    parsed = robots("User-agent: *|" + "|".join(f"{'Allow' if allow else 'Disallow'}: {p}" for allow, p in rules))
    for path in some:
        matching = [(len(p), allow) for allow, p in rules if re.match(p.replace("*", ".*"), path)]
        length, allowed = max(matching, default=(0, True))
        line = parsed.forbidding_line(f"http://a.test{path}")
        assert (parsed.allows(f"http://a.test{path}"), line and len(line.value)) == (
            allowed,
            None if allowed else length,
        )
