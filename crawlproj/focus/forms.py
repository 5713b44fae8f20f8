"""The marks of a kind of page, such as a course or a person's home page, whatever its subject."""

import re
from collections import Counter

from crawlproj.focus.words import stem, url_parts, words
from crawlproj.parsing.html import Document
from crawlproj.parsing.maintext import main_text

MOST_HEADINGS, HEADING_WORDS = 24, 6
COMMONEST_WORDS = 12  # the judge of subjects ignores "I" and "we", which say much about a page's kind
_TAGS = ("a", "dl", "form", "h2", "h3", "img", "li", "p", "pre", "table")
_LETTERS, _DIGITS = re.compile(r"[^\W\d_]+"), re.compile(r"\d+")


def form_of(document: Document) -> str:
    """Return marks, separated by spaces, of a page's title, headings, commonest words and numbers of elements."""
    title, tree = words(document.title or ""), document.tree
    marks = [f"shape:{shape(title)}", *(f"title:{stem(word)}" for word in title[: 2 * HEADING_WORDS])]
    for heading in tree.css("h1, h2, h3, h4, th, dt")[:MOST_HEADINGS]:
        marks += [f"heading:{stem(word)}" for word in words(heading.text()[:100])[:HEADING_WORDS]]
    counts = Counter(words(document.study(main_text)[:3_000].lower()))
    marks += [f"word:{word}" for word, _ in counts.most_common(COMMONEST_WORDS)]
    marks += [f"{tag}:{len(tree.tags(tag)).bit_length() // 2}" for tag in _TAGS]
    return " ".join(dict.fromkeys(marks))


def url_form(url: str) -> list[str]:
    """Return a URL's patterns, and the words of its folders and name."""
    _, folders, name = url_parts(url)
    named = [stem(word) for part in [*folders[:6], name] for word in words(part)[:6]]
    return [*url_patterns(url, len(folders)), *named]


def url_patterns(url: str, folders: int) -> list[str]:
    """Return, for example, "/~a/a0.a" for /~jo/cs101.html, and a mark of how deep it lies."""
    return [f"/{_DIGITS.sub('0', _LETTERS.sub('a', url.split('/', 3)[3][:200]))}", f"{folders} {url[-1] == '/'}"]


def shape(name: list[str]) -> str:
    """Return, for example, "AA" for a person's name and "A0" for a course's code."""
    return "".join(["0" if word[-1].isdigit() else "A" if word[0].isupper() else "a" for word in name[:4]])
