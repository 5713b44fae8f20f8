"""What a typed block means, and which URLs it covers."""

import pytest

from crawlproj.errors import UserError
from crawlproj.parsing.blocklist import Blocklist, read_block, read_host


@pytest.mark.parametrize(
    ("typed", "covered", "spared"),
    [
        (
            " Uni.TEST ",
            ["http://uni.test/", "https://a.b.uni.test:8443/x", "http://uni.test./"],
            ["http://myuni.test/"],
        ),
        ("*.uni.test", ["http://www.uni.test/"], ["http://uni.test.org/"]),
        ("https://www.uni.test", ["http://www.uni.test:81/a"], ["http://a.www.uni.test/", "http://uni.test/"]),
        ("www.uni.test:8080", ["http://www.uni.test:8080/a"], ["http://www.uni.test/a"]),
        (
            "https://uni.test/staff/",
            ["http://uni.test/staff/a", "http://uni.test/%73taff/"],
            ["http://uni.test/staffs"],
        ),
        ("uni.test/staff/*", ["https://uni.test/staff/a"], ["https://uni.test/"]),
        ("uni.test/find?q=", ["http://uni.test/find?q=a"], ["http://uni.test/find"]),
        ("bücher.test/é", ["http://xn--bcher-kva.test/%C3%A9t%C3%A9"], ["http://xn--bcher-kva.test/e"]),
        ("[2001:db8::1]", ["http://[2001:db8::1]:81/"], ["http://[2001:db8::2]/"]),
    ],
)
def test_a_block_covers_what_was_meant(typed, covered, spared):
    block = read_block(typed)
    assert read_block(block) == block  # as it is listed, so it can be undone
    assert [Blocklist([block]).blocking(url) for url in covered + spared] == [block] * len(covered) + [None] * len(
        spared
    )


@pytest.mark.parametrize("typed", ["", "*", "two words", "ftp://uni.test/", "me@uni.test", "uni.test/*/a", "/staff/"])
def test_what_is_no_block_is_refused(typed):
    with pytest.raises(UserError, match="is not a host, a domain or a URL prefix"):
        read_block(typed)


def test_a_host_may_be_typed_as_its_address_but_not_as_a_page_or_a_pattern():
    assert {read_host(typed) for typed in ("WWW.uni.test", "https://www.uni.test/", "www.uni.test:81")} == {
        "www.uni.test"
    }
    for typed in ("www.uni.test/staff", "*.uni.test"):
        with pytest.raises(UserError, match="is not one host"):
            read_host(typed)
