import html
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlproj.parsing.html import Document
from crawlproj.parsing.maintext import main_text, running_text
from tests.support.texts import EASY, HARD, MIDDLING

MENU = "<ul>" + "".join(f'<li><a href="/{n}">Administration {n}</a>' for n in range(12)) + "</ul>"
STORY = f"<p>{EASY}</p><p>{MIDDLING}</p>"
BLURB = "<p>Our partners provide additional educational resources.</p>"
LAYOUTS = {
    "semantic": f"<header>{BLURB}<nav>{MENU}</nav></header><main>{STORY}</main><footer>{BLURB}</footer>",
    "roles": f'<div role="banner">{BLURB}</div><div role="main">{STORY}</div>{BLURB}',
    "named": f'<div>{STORY}</div><div class="col siteFooter">{BLURB}</div><div id="left-sidebar"><p>{HARD * 3}</div>',
    "unnamed": f"<div>{MENU}{BLURB}</div><div>{STORY}</div><div>{MENU}</div>",
    "table": f"<table><tr><td>{MENU}<td><font>{EASY}<br><br>{MIDDLING}</font><tr><td>{BLURB}</table>",
    "flat": f'<a href="/">Home</a> | <a href="/b">Games</a><hr>{STORY}<hr>&copy; 1999 Publishers. All rights reserved.',
    "misleading wrapper": f'<div class="has-sidebar">{STORY}<div class="share-this">{BLURB}</div></div>',
    "boilerplate round main": f'<div class="sidebar"><main>{STORY}</main></div>',
    "wrapper named like boilerplate": f'<div class="site right-sidebar"><article>{STORY}</article><aside>{BLURB}',
    "form round all": f"<form>{MENU}<div>{STORY}</div><select><option>Choose a region</select></form>",
    "header left open": f"<header>{MENU}<div>{STORY}</div>",
    "hidden until a script runs": f'<div style="display: none">{STORY}</div>',
    "long comments": f'<article>{STORY}</article><div id="comments">{f"<p>{HARD}" * 9}</div>',
    "hidden": f"{STORY}<p hidden>{HARD}</p><noscript>{HARD}</noscript><!-- {HARD} --><template>{HARD}</template>",
    "cookies": f'<div class="cookie-banner"><p>{HARD}</div><p>This site uses cookies.</p>{STORY}',
    "a div a paragraph": f"<div><div>{EASY}</div><div>{MIDDLING}</div></div>{MENU}",
    "preformatted": f"{MENU}<pre>{EASY}\n\n<b>{MIDDLING}</b></pre>",
}


def document(markup):
    return Document("http://a.test/", markup.encode(), "text/html; charset=utf-8")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_story_is_found_and_nothing_else(layout):
    assert main_text(document(LAYOUTS[layout])) == f"{EASY}\n{MIDDLING}"


def test_a_short_story_outweighs_a_longer_footer():
    assert main_text(document(f"<p>Sam has a hen.</p><footer><p>{HARD}</footer>")) == "Sam has a hen."


def test_words_are_split_where_a_reader_sees_a_gap():
    markup = "<h1>Hens</h1><p><b>O</b>nce up<i>on</i>\n a <img src=a> time</p><ul><li>one<li>two</ul><td>a<br>b"
    assert main_text(document(markup)) == "Hens\nOnce upon a time\none\ntwo\na\nb"


def test_captions_in_elements_that_touch_are_kept_apart():
    assert main_text(document("<span>This is a cow</span><span>Here is a pig</span>")) == "This is a cow\nHere is a pig"


def test_a_sentence_rich_in_links_is_prose():
    sentence = 'The <a href="a">common ostrich</a> is a <a href="b">flightless bird</a> of <a href="c">Africa</a>.'
    assert running_text(document(f"<p>{sentence}</p>{MENU}")) == "The common ostrich is a flightless bird of Africa."


def test_a_named_anchor_is_no_link():
    assert running_text(document(f'<a name="top"><p>{EASY}')) == EASY


def test_a_page_of_links_has_them_for_its_main_text_but_has_no_running_text():
    page = document(f"<nav><a href=/>Home</a></nav>{MENU}")
    assert main_text(page).splitlines() == [f"Administration {n}" for n in range(12)]
    assert running_text(page) == ""


def test_a_page_about_cookies_keeps_its_recipe():
    assert main_text(document(f'<div class="cookies">{STORY}</div>')) == f"{EASY}\n{MIDDLING}"


def test_a_frameset_has_no_text():
    assert main_text(document("<frameset><frame src=a></frameset>")) == ""


def test_depth_is_no_obstacle_and_the_document_is_left_as_it_was():
    page = document("<div class=x>word " * 4_000 + STORY)
    before = page.tree.html
    assert main_text(page).endswith(MIDDLING)
    assert page.tree.html == before


TAGS = ["div", "p", "b", "span", "section", "li", "br", "h2", "blockquote"]
PIECES = ["".join(parts) for parts in product(["<", "</"], TAGS, [">"])] + ["cat", " dog ", "&amp;", "\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=60))
def test_without_boilerplate_or_links_no_letter_is_lost_or_invented(pieces):
    expected = html.unescape("".join(piece for piece in pieces if piece[0] != "<"))
    assert "".join(main_text(document("".join(pieces))).split()) == "".join(expected.split())
