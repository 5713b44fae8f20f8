"""The manual's examples on the sample web print what the manual shows."""

import re
import subprocess
import sys

import pytest
from lxml import etree

from tests.support.browsing import launched, saved_by, visiting
from tests.support.manual import DOCS, examples, is_shown, replay, save_files


@pytest.fixture
def sample_web(product):
    command = [sys.executable, "-m", "crawlproj", "demo", "--serve"]
    with subprocess.Popen(command, env=product.environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.stdout.readline()
            product.environment["http_proxy"] = re.fullmatch(r"export http_proxy=(.+)\n", server.stdout.readline())[1]
            yield
        finally:
            server.kill()


def labels(svg):
    return {text.strip() for text in etree.fromstring(svg).itertext()}


def test_output_that_differs_from_the_manual_is_noticed():
    assert is_shown("   0.1 s  Reading\na\nb \nc\n", "a\n…\nc\n")
    assert not is_shown("a\nb\nc\n", "a\nc\n")
    assert not is_shown("a\nb\nc\n", "…\nb\n")


def test_the_whole_study_goes_from_seeds_to_its_figure(product, sample_web):
    text = (DOCS / "study.md").read_text()
    save_files(text, product.folder)
    steps = examples(text)
    assert len(steps) >= 10
    for command, shown in steps:
        replay(product, command, shown)

    with launched("chromium") as browser, visiting(browser, (product.folder / "study-report.html").as_uri()) as page:
        figure = saved_by(page.locator("#cocitation [data-save=svg]").first)
        methods = " ".join(page.locator("#methods").inner_text().split())
    (product.folder / "study.svg").write_bytes(figure)  # to copy into docs/ when the map has changed
    assert "bacteria, cells, forests" in labels(figure) & labels((DOCS / "study.svg").read_bytes())
    quoted = " ".join(re.findall(r"(?m)^> (.*)", text))
    assert quoted
    assert is_shown(methods, f"…{quoted}…"), methods
