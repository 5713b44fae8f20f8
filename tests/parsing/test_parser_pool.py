"""Parsing in other processes."""

import asyncio

import pytest

from crawlproj.errors import UserError
from crawlproj.focus.clues import link_contexts
from crawlproj.parsing import pool
from crawlproj.parsing.html import Document
from crawlproj.parsing.maintext import main_text
from crawlproj.parsing.pages import PageReader
from crawlproj.parsing.pool import ParserPool
from crawlproj.reading.judge import ReadingJudge

HEADERS = {b"content-type": [b"text/html"]}
ORDINARY = b"<title>T</title><link rel=icon href=/i><a href=/a rel=nofollow>a</a><img src=/b>"
# Each paragraph makes the parser open every one of the unclosed elements again.
BOMB = b"<p>" + b"".join(b"<b id=%d>" % number for number in range(4000)) + b"<p>x" * 15_000


def read_all(*bodies, studies=()):
    async def read():
        parsers = ParserPool(PageReader(embedded=True), studies)
        try:
            return await asyncio.gather(*(parsers.read("http://a.test/", 200, HEADERS, body) for body in bodies))
        finally:
            await parsers.close()

    return asyncio.run(read())


def test_a_worker_gives_what_parsing_here_gives_and_a_bomb_costs_only_its_own_page():
    here = PageReader(embedded=True).read("http://a.test/", 200, HEADERS, ORDINARY)[0]
    (before, _), (bomb, _), (after, _) = read_all(ORDINARY, BOMB, ORDINARY)
    assert (before.title, before.digest, before.links) == (here.title, here.digest, here.links)
    assert after.links == here.links
    assert "could not be parsed" in bomb.error


def test_a_worker_makes_the_studies_so_that_the_page_is_not_parsed_again():
    body = b"<h1>Pets</h1><p>" + b"The cat sat on the mat with a <a href=/dog>dog</a> and a hen. " * 5
    studies = [main_text, link_contexts, ReadingJudge(offensive_words=["zebra"]).judge]
    (_, plain), (_, rude) = read_all(body, body + b"A zebra.", studies=studies)
    here = Document("http://a.test/", body)
    assert [plain.study(study) for study in studies] == [study(here) for study in studies]
    assert [document.study(studies[2]).verdict for document in (plain, rude)] == ["kept", "offensive"]
    assert "tree" not in vars(plain)


def test_a_study_that_fails_costs_the_page_nothing_and_fails_where_it_is_asked_for():
    [(page, document)] = read_all(ORDINARY, studies=[len, main_text])
    assert (page.title, page.error, list(document.findings)) == ("T", None, [main_text])
    with pytest.raises(TypeError):
        document.study(len)


def test_a_worker_that_cannot_start_is_no_fault_of_the_page(monkeypatch):
    monkeypatch.setattr(pool, "python_module", lambda _: ["false"])
    with pytest.raises(UserError, match="does not start"):
        read_all(ORDINARY)
