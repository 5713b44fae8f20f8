"""Parsing in other processes."""

import asyncio

import pytest

from crawlproj.errors import UserError
from crawlproj.parsing import pool
from crawlproj.parsing.pages import PageReader
from crawlproj.parsing.pool import ParserPool

HEADERS = {b"content-type": [b"text/html"]}
ORDINARY = b"<title>T</title><link rel=icon href=/i><a href=/a rel=nofollow>a</a><img src=/b>"
# Each paragraph makes the parser open every one of the unclosed elements again.
BOMB = b"<p>" + b"".join(b"<b id=%d>" % number for number in range(4000)) + b"<p>x" * 15_000


def read_all(*bodies):
    async def read():
        parsers = ParserPool(PageReader(embedded=True))
        try:
            return await asyncio.gather(*(parsers.read("http://a.test/", 200, HEADERS, body) for body in bodies))
        finally:
            await parsers.close()

    return asyncio.run(read())


def test_a_worker_gives_what_parsing_here_gives_and_a_bomb_costs_only_its_own_page():
    here = PageReader(embedded=True).read("http://a.test/", 200, HEADERS, ORDINARY)[0]
    before, bomb, after = read_all(ORDINARY, BOMB, ORDINARY)
    assert (before.title, before.digest, before.links) == (here.title, here.digest, here.links)
    assert after.links == here.links
    assert "could not be parsed" in bomb.error


def test_a_worker_that_cannot_start_is_no_fault_of_the_page(monkeypatch):
    monkeypatch.setattr(pool, "python_module", lambda _: ["false"])
    with pytest.raises(UserError, match="does not start"):
        read_all(ORDINARY)
