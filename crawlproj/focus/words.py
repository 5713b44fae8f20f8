"""Words, in any script that marks where they end. In Chinese and Japanese, pairs of characters stand in for them."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from urllib.parse import unquote

# Spaces, punctuation and symbols, for use in a pattern. `\w` would cut Hindi or Tamil words at each vowel sign.
SEPARATORS = (
    r"\s\x00-/:-@\[-`{-\xbf\xd7\xf7\u037e\u0387\u055b-\u055f\u0589\u05be\u060c\u061b\u061f\u06d4\u0964\u0965"
    r"\u1361-\u1368\u2000-\u200b\u200e-\u2bff\u3000-\u303f\ud800-\uf8ff\ufe00-\ufe6f\ufeff-\uff0f\ufffd"
)
_WORD = re.compile(f"[^{SEPARATORS}]{{1,40}}")
UNSPACED = "\u3041-\u3096\u309d-\u30fa\u30fc-\u30ff\u3400-\u9fff"  # kana and Han characters, for use in a pattern
UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\x00-\u024f]")
_DIGITS = re.compile(r"\d")
_PAGE_ENDING = re.compile(r"(?:/(?:index|default))?\.[a-z]{3,5}$|/$")
STEM_LENGTH = 7


def words(text: str) -> list[str]:
    return _WORD.findall(text if text.isascii() else UNSPACED_RUN.sub(_in_pairs, unicodedata.normalize("NFC", text)))


def _in_pairs(run: re.Match[str]) -> str:
    return f" {' '.join(map(''.join, pairwise(run[0]))) or run[0]} "


def stem(word: str) -> str:
    """Return what a word's forms have in common, by a rule that knows no language. Numbers keep only their shape."""
    word = word.casefold()
    word = (word.removesuffix("s") if len(word) > 3 else word)[:STEM_LENGTH]
    return word if word.isalpha() else _DIGITS.sub("0", word)


def is_latin(text: str) -> bool:
    """Say whether nearly all of a text's letters are Latin ones."""
    return text.isascii() or len(_OTHER_SCRIPT.findall(text)) <= 0.15 * sum(map(str.isalpha, text))


def link_names(urls: Iterable[str]) -> str:
    """Return the URLs' names, one a line. A saved page does not say where it stood, so the rest may be unknown."""
    return "\n".join(sorted({" ".join(words(url_parts(url)[2])) for url in urls} - {""}))


def url_parts(url: str) -> tuple[str, list[str], str]:
    """Return a URL's host, its folders, and its name with any query."""
    address, _, query = url.partition("?")
    host, *folders = _PAGE_ENDING.sub("", address).split("/")[2:]
    name = folders.pop() if folders else ""
    return host, [unquote(folder) for folder in folders], unquote(f"{name} {query}" if query else name)
