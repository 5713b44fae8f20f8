"""Recognises, from the page alone, what was served with success in place of a page: a soft 404, or a wall.

Either has little text of its own, which tells it from an article about such pages.
"""

import re

from crawlproj.items import SOFT_404, WALL
from crawlproj.parsing.html import Document, squeezed
from crawlproj.parsing.maintext import main_text

MOST_WORDS = 120  # of main text, under a title or a heading that says what the page is
FEW_WORDS = 45  # of main text, if only a sentence or a form says so
LONGEST = 30_000  # characters of text, menus and white space included
SHORT = 4_000  # the same, for the search for a sentence

_THING = r"(?:web ?page|page|file|document|article|content|resource|url|item|product|post|profile|record)"
_IS_GONE = (
    r"(?:(?:was |is )?not found|(?:could|can) ?n[o']t be (?:found|located)|can't be found|does ?n[o']t exist"
    r"|no longer exists|is no longer available)"
)
_MISSING = (
    rf"(?:(?:the|this|that) )?(?:requested )?{_THING}(?: (?:that )?you[\w' ]{{1,30}}?)? {_IS_GONE}"
    rf"|(?:we )?(?:can ?not|can't|could ?n[o']t|(?:were|are) unable to) (?:seem to )?(?:find|locate) "
    rf"(?:(?:the|this|that) (?:requested )?{_THING}|what you)[\w' ]{{0,30}}"
    r"|(?:die |diese )?(?:seite|datei) (?:wurde |konnte )?(?:leider )?nicht gefunden(?: werden)?"
    r"|page (?:non trouvée|introuvable)|(?:cette|la) page (?:demandée )?(?:n'existe pas|est introuvable)"
    r"|página n(?:o|ão) encontrada|pagina (?:non trovata|niet gevonden)|sidan (?:kunde inte hittas|hittades inte)"
    r"|nie znaleziono strony|stránka nenalezena|sayfa bulunamadı|страница не найдена|ページが見つかりません(?:でした)?"
    r"|页面不存在|页面未找到|找不到(?:页面|网页|頁面|網頁)|페이지를 찾을 수 없습니다"
)
_SORRY = r"(?:(?:oops|whoops|sorry|we're sorry|error|erreur|fehler|errore|http|404|410)\W*)"
_MISSING_HEADING = re.compile(rf"{_SORRY}*(?:{_MISSING}|not found|no such page|404)\W*{_SORRY}*")
_MISSING_SENTENCE = re.compile(
    rf"(?:^|[.!?] ){_SORRY}*(?:but )?(?:{_MISSING})(?: on this (?:server|site))?\s*(?:[.!,。]|$)", re.M
)
_LOG_IN = r"(?:log|sign)[ -]?(?:in|on)"
_LOGIN_HEADING = re.compile(
    rf"\b(?:{_LOG_IN}|weblogin|authenticat\w+|password|anmeld\w+|connexion|iniciar sesión|accedi|inloggen|вход)\b"
    r"|登录|ログイン"
)
_WALL_SENTENCE = re.compile(
    rf"(?:must|need to|have to|please) (?:be (?:logged|signed) in|{_LOG_IN}) to (?:view|see|access|read|continue)"
    rf"|(?:subscribe|{_LOG_IN}) to (?:continue|keep) reading|^(?:login|authentication) required\W*$"
    r"|(?:verify|confirm|prove) (?:that )?you(?: are|'re) (?:a human|human|not a (?:ro)?bot)|checking your browser",
    re.M,
)
_HINTS = (  # one of these is in any such sentence, and is far quicker to look for
    "found find exist locate longer gefunden trouv encontr trovata gevonden hitta znalez nalez bulun найдена "
    "見つか 不存在 找 찾을 log sign subscribe required human bot browser"
).split()
_TITLE_PARTS = re.compile(r"\s[-–—·»]\s|\s*(?:\||::)\s*|:\s")


def placeholder_of(document: Document) -> str | None:
    if "404" in document.meta("name", "prerender-status-code"):  # as a page that scripts write tells crawlers
        return SOFT_404
    if len(document.text) > LONGEST:
        return None
    headings = _TITLE_PARTS.split(_plain(document.title or ""))
    headings += [_plain(squeezed(node.text(), 200)) for node in document.tree.tags("h1")[:3]]
    if any(map(_MISSING_HEADING.fullmatch, headings)) and _has_at_most(document, MOST_WORDS):
        return SOFT_404
    if b"assword" in document.body and document.tree.css_first("input[type=password i]"):
        # Many ordinary pages have a login box in a corner.
        if any(map(_LOGIN_HEADING.search, headings)) and _has_at_most(document, MOST_WORDS):
            return WALL
        if len(document.known_links) <= 3 and len(document.text.split()) <= FEW_WORDS:
            return WALL
    return _by_sentence(document) if len(document.text) <= SHORT else None


def _by_sentence(document: Document) -> str | None:
    words = document.text.split()
    if len(words) - sum(link.anchor.count(" ") + 1 for link in document.known_links.values()) > MOST_WORDS:
        return None
    if not any(map(document.text.lower().__contains__, _HINTS)) or not _has_at_most(document, FEW_WORDS):
        return None
    text = _plain(document.study(main_text))
    return SOFT_404 if _MISSING_SENTENCE.search(text) else WALL if _WALL_SENTENCE.search(text) else None


def _has_at_most(document: Document, words: int) -> bool:
    return len(document.study(main_text).split()) <= words


def _plain(text: str) -> str:
    return text.lower().replace("’", "'")
