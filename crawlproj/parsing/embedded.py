"""The images, sounds and videos that are part of a page."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlproj.parsing.extensions import MEDIA
from crawlproj.parsing.mime import MEDIA_TYPES

_CANDIDATE = re.compile(r"([^\s,](?:,*+[^\s,])*+)(?:,|[^,]*)")  # one image of a srcset, then its size
_BACKGROUND = re.compile(r"background(?:-image)?\s*:((?:[^;()]|\([^()]*\)|[()])*+)", re.I)
_CSS_URL = re.compile(r"""url\(\s*+(?:"([^"]*+)"|'([^']*+)'|([^()\s]*+))""", re.I)
_PREVIEW = re.compile(r"(?:og|twitter):(image|audio|video)(?::(?:url|secure_url|src))?")
_FILE_PARAMETERS = frozenset({"filename", "movie", "src", "url"})

type Source = tuple[str | None, str]  # an href, and the tag under which it is recorded


def embedded_files(tree: LexborHTMLParser) -> Iterator[tuple[str, str, LexborNode]]:
    """Yield each file's href, the tag under which it is recorded, and the element that describes it."""
    for selector, sources in (
        ("img, video, audio, source", _of_media_element),
        ("embed, object, object > param", _of_plugin),
        ("meta[content]", _of_preview),
        ("[style*=url i], body[background], table[background], td[background], th[background]", _of_background),
    ):
        for node in tree.css(selector):
            yield from ((href, tag, node) for href, tag in sources(node) if href)


def _of_media_element(node: LexborNode) -> list[Source]:
    attributes, in_picture = node.attributes, node.parent and node.parent.tag == "picture"
    sources = [(attributes.get(name), "img" if in_picture else str(node.tag)) for name in ("src", "data-src")]
    sources += [(href, "img") for href in _CANDIDATE.findall(attributes.get("srcset") or "")]
    return [*sources, (attributes.get("poster"), "img")]


def _of_plugin(node: LexborNode) -> list[Source]:
    """These also hold documents, programs and other sites' players, which are not asked for."""
    attributes = node.attributes
    if node.tag == "param":
        href = attributes.get("value") if (attributes.get("name") or "").lower() in _FILE_PARAMETERS else None
        return [(href, "object")] * _names_media(href)
    href = attributes.get("src" if node.tag == "embed" else "data")
    is_media = (attributes.get("type") or "").lower().startswith(MEDIA_TYPES) or _names_media(href)
    return [(href, str(node.tag))] * is_media


def _of_preview(node: LexborNode) -> list[Source]:
    attributes = node.attributes
    found = _PREVIEW.fullmatch((attributes.get("property") or attributes.get("name") or "").strip().lower())
    href = attributes["content"]
    if found and found[1] == "image":
        return [(href, "img")]
    return [(href, found[1])] if found and _names_media(href) else []  # og:video often names a player


def _of_background(node: LexborNode) -> list[Source]:
    values = _BACKGROUND.findall(node.attributes.get("style") or "")
    hrefs = ["".join(spellings) for value in values for spellings in _CSS_URL.findall(value)]
    return [(href, "img") for href in (*hrefs, node.attributes.get("background"))]


def _names_media(href: str | None) -> bool:
    return re.split("[?#]", href or "")[0].strip().rpartition(".")[2].lower() in MEDIA
