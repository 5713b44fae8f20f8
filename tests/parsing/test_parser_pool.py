"""Parsing in other processes."""

import asyncio
import os
import time
from pathlib import Path

import pytest
import uvloop

from crawlproj.errors import UserError
from crawlproj.focus.clues import link_contexts
from crawlproj.parsing import processes
from crawlproj.parsing.html import Document
from crawlproj.parsing.limits import ParseError
from crawlproj.parsing.maintext import main_text
from crawlproj.parsing.pages import PageReader
from crawlproj.parsing.parallel import in_parallel
from crawlproj.parsing.pool import ParserPool
from crawlproj.reading.judge import ReadingJudge

HEADERS = {b"content-type": [b"text/html"]}
ORDINARY = b"<title>T</title><link rel=icon href=/i><a href=/a rel=nofollow>a</a><img src=/b>"
# Each paragraph makes the parser open every one of the unclosed elements again.
BOMB = b"<p>" + b"".join(b"<b id=%d>" % number for number in range(4000)) + b"<p>x" * 15_000


def read_all(*bodies, studies=(), run=uvloop.run):
    async def read():
        parsers = ParserPool(PageReader(embedded=True), studies)
        try:
            return await asyncio.gather(*(parsers.read("http://a.test/", 200, HEADERS, body) for body in bodies))
        finally:
            await parsers.close()

    return run(read())


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
def test_a_process_gives_what_parsing_here_gives_and_a_bomb_costs_only_its_own_page(run):
    here = PageReader(embedded=True).read("http://a.test/", 200, HEADERS, ORDINARY)[0]
    (before, _), (bomb, _), (after, _) = read_all(ORDINARY, BOMB, ORDINARY, run=run)
    assert (before.title, before.digest, before.links) == (here.title, here.digest, here.links)
    assert after.links == here.links
    assert "could not be parsed" in bomb.error


def test_a_process_makes_the_studies_so_that_the_page_is_not_parsed_again():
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


def test_a_process_that_cannot_start_is_no_fault_of_the_page(monkeypatch):
    monkeypatch.setattr(processes, "python_module", lambda _: ["false"])
    with pytest.raises(UserError, match="does not start"):
        read_all(ORDINARY)
    with pytest.raises(UserError, match="does not start"):
        list(in_parallel(abs, [1, 2, 3], lambda _: 1))


def test_a_study_may_print():
    [(page, document)] = read_all(ORDINARY, studies=[print, main_text])
    assert (page.title, document.findings) == ("T", {print: None, main_text: "a"})


class Exit:
    """Ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_an_item_that_ends_its_process_costs_only_itself():
    results = [result for _, result in in_parallel(abs, [-1, -2, Exit(), -4, "x", -6], lambda _: 400_000)]
    assert [None if isinstance(result, ParseError) else result for result in results] == [1, 2, None, 4, None, 6]


def test_a_stream_that_is_abandoned_leaves_no_process():
    def children():
        return {pid for file in Path("/proc/self/task").glob("*/children") for pid in file.read_text().split()}

    before = children()
    results = in_parallel(time.sleep, [0, *[600] * 40], lambda _: 2**20)
    assert next(results) == (0, None)
    assert children() > before
    results.close()
    assert children() == before
