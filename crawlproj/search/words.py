"""The words of a text or a URL, as they are indexed and looked up: without case, accents or punctuation."""

import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import unquote

from Stemmer import Stemmer

from crawlproj.focus.words import SEPARATORS, UNSPACED

LONGEST_WORD = 64  # characters; the rest is ignored
LETTER = f"[^{SEPARATORS}{UNSPACED}]"
_WORD = re.compile(f"[{UNSPACED}][\u3099\u309a]?|{LETTER}+")  # in Chinese and Japanese, a character is a word
_IGNORED = re.compile("[\u0300-\u036f\xad]")  # accents, and the soft hyphen
_EXTENSION = re.compile(r"\.(?=[a-z0-9]{1,5}$)", re.IGNORECASE)


def words(text: str) -> list[str]:
    if not text.isascii():
        text = _IGNORED.sub("", unicodedata.normalize("NFKD", text))
    return [word[:LONGEST_WORD] for word in _WORD.findall(text.casefold())]


def stems(some_words: Iterable[str]) -> list[str]:
    return list(Stemmer("english", 0).stemWords(list(some_words)))


def as_file_name(name: str) -> str:
    """Make a word of its own of the extension, so that `a.html` is found by that name, but not by the word `html`."""
    return _EXTENSION.sub(" dot", name)


def path_text(url: str) -> str:
    """Return what is searched of a URL: its path and query."""
    path, _, query = re.sub(r"^\w+://[^/]*", "", url).partition("?")
    return unquote(f"{as_file_name(path)} {query}")
