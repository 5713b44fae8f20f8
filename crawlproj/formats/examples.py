"""The `examples` and `negatives` arguments: a folder of HTML or text files, one such file, or URLs."""

import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from w3lib.encoding import html_to_unicode
from xxhash import xxh3_64_hexdigest

from crawlproj.errors import UserError, one_line
from crawlproj.focus.clues import Example
from crawlproj.focus.forms import form_of
from crawlproj.focus.words import link_names, words
from crawlproj.formats.seeds import read_urls
from crawlproj.parsing.html import Document, TooDeepError
from crawlproj.parsing.maintext import main_text
from crawlproj.store.encoding import storable

MOST_EXAMPLES = 1_000
SIZE_LIMIT = 16 * 2**20
LONGEST_TEXT = 50_000  # characters of an example that are kept
HTML_SUFFIXES = frozenset({".html", ".htm", ".xhtml", ".shtml"})
TEXT_SUFFIXES = frozenset({".txt", ".text", ".md", ".rst", ""})
_NOWHERE = "http://example.invalid/"  # the address of a saved page
_MARKUP = re.compile(r"\s*<(?:!doctype|html|head|body|\?xml|!--)", re.IGNORECASE)
_URL = re.compile(r"https?://\S+", re.IGNORECASE)


@dataclass
class Examples:
    texts: list[Example] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)  # still to be fetched

    @property
    def fingerprint(self) -> str:
        return xxh3_64_hexdigest(repr([sorted(text[:3] for text in self.texts), sorted(self.urls)]).encode())


def read_examples(argument: str) -> Examples:
    path = Path(argument.strip()).expanduser()
    if not argument.strip():
        raise UserError("The examples are empty: give a folder of pages or some URLs, or leave the argument out.")
    if _URL.search(argument) or len(argument) > 250:
        found = Examples(urls=read_urls(argument))
    elif path.is_dir():
        found = Examples([example for file in _files(path) if (example := _read(file))])
    elif path.is_file():
        found = _read_one(path)
    elif re.match(r"[\w-]+(?:\.[\w-]+)+/|www\.", argument):
        found = Examples(urls=read_urls(argument))
    else:
        raise UserError(f"There is no folder or file {argument}: correct it, or give URLs that start with https://.")
    if not (found.texts or found.urls):
        raise UserError(f"The examples in {argument} have no text: give HTML or text files that hold some words.")
    if len(found.texts) + len(found.urls) > MOST_EXAMPLES:
        raise _too_many(argument)
    return found


def example_from(url: str, body: bytes, content_type: str | None, html: bool) -> Example | None:
    """Return the title and main text of a page or a text file, or None if it has no words."""
    document = Document(url, body, content_type)
    if "\0" in document.markup[:1024]:
        return None
    try:
        if html or _MARKUP.match(document.markup):
            title, text, links = document.title or "", main_text(document), link_names(list(document.links())[:2_000])
            form = storable(form_of(document)) or ""
        else:
            title, text, links = "", "\n".join(filter(None, map(str.strip, document.markup.splitlines()))), ""
            form = ""
    except TooDeepError:
        return None
    text = storable(text[:LONGEST_TEXT]) or ""
    return Example(storable(title) or "", text, links, form, "" if url == _NOWHERE else url) if words(text) else None


def _files(folder: Path) -> list[Path]:
    """Return the pages in a folder and below it, but not what a browser saves beside a page."""

    def is_page(file: Path) -> bool:
        parts = file.relative_to(folder).parts
        aside = any(part.startswith((".", "__MACOSX")) or part.endswith("_files") for part in parts)
        return not aside and file.suffix.lower() in HTML_SUFFIXES | TEXT_SUFFIXES and file.is_file()

    files = sorted(islice(filter(is_page, folder.rglob("*")), MOST_EXAMPLES + 1))
    if len(files) > MOST_EXAMPLES:
        raise _too_many(folder)
    return files


def _read_one(file: Path) -> Examples:
    """A file is an example itself, unless it is a list of URLs."""
    if file.suffix.lower() not in HTML_SUFFIXES:
        lines = [line for line in html_to_unicode(None, _bytes(file))[1].splitlines() if words(line)]
        listed = 2 * sum(bool(_URL.search(line)) and len(line) < 500 for line in lines) >= max(len(lines), 1)
        if listed or file.suffix.lower() not in TEXT_SUFFIXES:
            return Examples(urls=read_urls(str(file)))
    return Examples([example] if (example := _read(file)) else [])


def _read(file: Path) -> Example | None:
    return example_from(_NOWHERE, _bytes(file), None, file.suffix.lower() in HTML_SUFFIXES)


def _bytes(file: Path) -> bytes:
    try:
        if file.stat().st_size > SIZE_LIMIT:
            raise UserError(f"{file} is larger than {SIZE_LIMIT >> 20} MiB: give a shorter example.")
        return file.read_bytes()
    except OSError as error:
        raise UserError(f"{file} cannot be read ({one_line(error)}): check its permissions.") from error


def _too_many(where: object) -> UserError:
    return UserError(f"{str(where)[:80]} holds more than {MOST_EXAMPLES:,} examples: a few good ones are enough.")
