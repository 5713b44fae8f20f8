"""A PDF's text and links as plain HTML, so that whatever reads a page can read a PDF.

PDFium, which Chromium shows PDFs with, does the reading. It is called only in the parser processes, under their limits.
"""

import ctypes
import re
import time
from collections.abc import Iterator
from contextlib import closing
from html import escape

import pypdfium2 as pdfium
from pypdfium2 import raw

from crawlproj.parsing.limits import SECONDS_LIMIT, ParseError
from crawlproj.parsing.urls import LONGEST_URL

MOST_SECONDS = SECONDS_LIMIT / 2  # of CPU; the rest is for the HTML
_AFTER_A_URL = ".,;:'\"’”»…。、"
_BROKEN_WORD = re.compile("[\x02\ufffe](?:\r\n)?")  # how PDFium marks a hyphen at the end of a line


def pdf_as_html(body: bytes) -> tuple[bytes, str | None]:
    """Return the markup in UTF-8, with a paragraph for each page, and what it lacks. Raises ParseError."""
    deadline = time.process_time() + MOST_SECONDS
    try:
        pdf = pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise ParseError("the PDF needs a password" if locked else "the PDF is damaged") from None
    with closing(pdf):
        paragraphs = []
        for number in range(len(pdf)):
            if time.process_time() > deadline:
                break
            try:
                with closing(pdf[number]) as page:
                    paragraphs.append(_paragraph(pdf, page))
            except pdfium.PdfiumError:
                continue
        markup = f"{_head(pdf)}<main>{'\n'.join(paragraphs)}</main>"
        loss = f"only {len(paragraphs):,} of the PDF's {len(pdf):,} pages could be read"
        return markup.encode(errors="replace"), loss if len(paragraphs) < len(pdf) else None


def _head(pdf: pdfium.PdfDocument) -> str:
    language = (ctypes.c_ushort * 100)()
    raw.FPDFCatalog_GetLanguage(pdf, language, ctypes.sizeof(language))
    head = f'<!doctype html><html lang="{escape(_decoded(language))}"><title>{escape(_metadata(pdf, "Title"))}</title>'
    for name, key in (("author", "Author"), ("description", "Subject"), ("keywords", "Keywords")):
        head += f'<meta name={name} content="{escape(_metadata(pdf, key))}">'
    return head


def _metadata(pdf: pdfium.PdfDocument, key: str) -> str:
    try:
        return str(pdf.get_metadata_value(key))
    except UnicodeDecodeError:
        return ""


def _paragraph(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> str:
    """Each link goes round its anchor text, or else stands empty where the last one ended."""
    characters = page.get_textpage()
    links = dict(_annotations(pdf, page, characters))
    # A URL that is broken over two lines is found cut short in the text, but whole in its annotation.
    links |= {url: url for url in _written_urls(characters) if not any(_bare(url) in _bare(whole) for whole in links)}
    text, parts, done = _plain(characters.get_text_bounded()), ["<p>"], 0
    for url, anchor in sorted(links.items(), key=lambda link: text.find(link[1])):
        start = text.find(anchor, done)
        start, anchor = (start, anchor) if start >= 0 else (done, "")
        parts.append(f'{escape(text[done:start])}<a href="{escape(url)}">{escape(anchor)}</a>')
        done = start + len(anchor)
    return "".join([*parts, escape(text[done:]), "</p>"])


def _annotations(
    pdf: pdfium.PdfDocument, page: pdfium.PdfPage, characters: pdfium.PdfTextPage
) -> Iterator[tuple[str, str]]:
    """Yield the URL of each area that can be clicked, with the text in that area."""
    place, link, area = ctypes.c_int(), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, place, link):
        action, url = raw.FPDFLink_GetAction(link), ctypes.create_string_buffer(LONGEST_URL)
        if action and raw.FPDFAction_GetURIPath(pdf, action, url, LONGEST_URL) and url.value:
            raw.FPDFLink_GetAnnotRect(link, area)
            (left, right), (bottom, top) = sorted((area.left, area.right)), sorted((area.bottom, area.top))
            yield url.value.decode(errors="replace"), _plain(characters.get_text_bounded(left, bottom, right, top))


def _written_urls(characters: pdfium.PdfTextPage) -> Iterator[str]:
    """Yield the URLs in the text, which a viewer lets the reader click too."""
    found = raw.FPDFLink_LoadWebLinks(characters)
    try:
        for number in range(raw.FPDFLink_CountWebLinks(found)):
            url = (ctypes.c_ushort * raw.FPDFLink_GetURL(found, number, None, 0))()
            raw.FPDFLink_GetURL(found, number, url, len(url))
            yield _decoded(url).rstrip(_AFTER_A_URL)
    finally:
        raw.FPDFLink_CloseWebLinks(found)


def _bare(url: str) -> str:
    return url.partition("//")[2].replace("-", "")


def _decoded(buffer: ctypes.Array[ctypes.c_ushort]) -> str:
    return bytes(buffer).decode("utf-16-le", "replace").partition("\0")[0]


def _plain(text: str) -> str:
    return " ".join(_BROKEN_WORD.sub("", text).split())
