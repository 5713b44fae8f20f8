"""Recognises a short notice that a site is closed for now, which many sites serve with status 200."""

import re

from crawlproj.parsing.html import Document

LARGEST = 16_384  # bytes
MOST_WORDS = 80
_HINT = re.compile(rb"aint|navail|ffline|ack so|ack sh|artung|anten|nderhoud|anuten")
_CLOSED = re.compile(
    r"(?:for|under|undergoing|scheduled|planned|some|en) maintenance|maintenance (?:mode|in progress)"
    r"|(?:temporarily|currently) (?:unavailable|offline)|be back (?:soon|shortly)"
    r"|wartungs(?:arbeiten|modus)|en mantenimiento|in manutenzione|em manutenção|(?:in|wegens) onderhoud"
)


def is_maintenance_notice(document: Document, body: bytes) -> bool:
    if len(body) > LARGEST or not _HINT.search(body):
        return False
    words = f"{document.title or ''} {document.text}".lower().split()
    return len(words) <= MOST_WORDS and bool(_CLOSED.search(" ".join(words)))


def words_outside_links(document: Document) -> int:
    return len(document.text.split()) - sum(len(node.text().split()) for node in document.tree.tags("a"))
