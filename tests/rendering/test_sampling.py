"""Which pages are rendered."""

import pytest

from crawlproj.parsing.html import Document
from crawlproj.parsing.scripts import scripts_of
from crawlproj.rendering.sampler import Sampler
from tests.support.apps import PROSE

SCRIPT = '<script src="/app.js"></script>'


def scripts(markup):
    return scripts_of(Document("http://a.test/", markup.encode(), "text/html"))


def rendered(pages, gains):
    """Return the paths that are rendered, of pages that are each a path and its traits."""
    sampler, chosen = Sampler(10), []
    for path, *traits in pages:
        if trial := sampler.consider(f"http://a.test{path}", traits):
            chosen.append(path)
            trial.end(gains(path))
    return chosen


@pytest.mark.parametrize(
    ("markup", "is_shell"),
    [
        (f"<body><noscript>{PROSE}<a href=/a>a</a><a href=/b>b</a></noscript>{SCRIPT}", True),
        (f"{PROSE}<div class=wide id='root'>\n  </div>{SCRIPT}", True),
        (f"{PROSE}<app-root></app-root>{SCRIPT}", True),
        ("<body onload=\"location = '/a'\">", True),
        (f"<div id=root>{PROSE}</div>{SCRIPT}", False),
        (f"<a href=/a>a</a><a href=/b>b</a>{SCRIPT}", False),
    ],
)
def test_a_shell_is_told_from_a_page(markup, is_shell):
    assert scripts(markup).is_shell == is_shell


def test_data_in_a_script_element_is_no_script():
    assert scripts('<script type="application/ld+json">{}</script><script nomodule src=old.js></script>') is None


def test_pages_are_alike_whatever_their_scripts_versions_and_strings_but_not_with_another_placeholder():
    first, second = (scripts(f"<script src=/a.js?v={n}></script><script>load('{n}')</script>") for n in "xy")
    assert first.traits == second.traits
    assert scripts(SCRIPT).traits != scripts(f"<div data-include=/menu></div>{SCRIPT}").traits


def test_a_site_whose_scripts_add_nothing_costs_a_few_renders_in_all_its_languages():
    pages = [(f"/{language}/guide/{n}", 1) for language in ("en", "de", "fr", "pt-br") for n in range(500)]
    assert len(rendered(pages, lambda _: False)) <= 6


def test_pages_that_each_bring_a_script_of_their_own_are_not_all_samples():
    assert len(rendered([(f"/{n}", n) for n in range(2000)], lambda _: False)) < 80


def test_one_folder_that_gains_from_the_script_of_all_is_rendered_alone():
    pages = [(f"/{folder}/{n}", 1) for n in range(100) for folder in ("news", "courses", "staff")]
    chosen = rendered(pages, lambda path: "staff" in path)
    assert sum("staff" in path for path in chosen) == 100
    assert len(chosen) < 110


def test_scripts_that_begin_to_add_links_are_noticed_and_so_are_those_that_stop():
    chosen = rendered([(f"/{n}", 1) for n in range(1000)], lambda path: 20 <= int(path[1:]) < 200)
    assert {f"/{n}" for n in range(60, 200)} <= set(chosen)
    assert len(chosen) < 300
