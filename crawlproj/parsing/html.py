"""A parsed HTML document: its title, text, meta tags and links."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, cast

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode
from w3lib.encoding import html_encoding, html_to_unicode
from xxhash import xxh3_64_intdigest

from crawlproj.items import Kind, Link, Skip
from crawlproj.parsing.captions import Captions, joined_caption
from crawlproj.parsing.embedded import embedded_files
from crawlproj.parsing.nesting import NESTING_LIMIT, too_deep
from crawlproj.parsing.regions import HEAD, NAVIGATING, Regions
from crawlproj.parsing.routes import SETTLED, RouteBase
from crawlproj.parsing.urls import Base, join

TITLE_LIMIT = 1_000
ANCHOR_LIMIT = 500
REL_LIMIT = 100
ASSET = Skip("asset")
_PAGE = Kind.PAGE  # a name is quicker to look up than a member of an enum
HIDDEN_MAILTO = "/cdn-cgi/l/email-protection"  # Cloudflare writes this for mailto:, and its script turns it back
_ASSET_RELATIONS = re.compile(
    r"stylesheet|icon|manifest|preload|preconnect|dns-prefetch|image_src|apple-touch|pingback|webmention", re.I
)
_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe|a)(\s[^<>]*)?/>")
_REFRESH = re.compile(r"""\s*[\d.]+[\s;,]+(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.I | re.S)

type Extractor[T] = Callable[[Document], T]
type Script = tuple[dict[str, str | None], str]  # an element's attributes and code


class TooDeepError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"its elements are nested more than {NESTING_LIMIT:,} deep")


class Document:
    """Nothing is decoded or parsed until it is asked for."""

    def __init__(self, url: str, body: bytes, content_type: str | None = None) -> None:
        self.url, self._body, self._content_type = url, body, content_type
        self.findings: dict[Extractor[Any], Any] = {}

    def study[T](self, study: Extractor[T]) -> T:
        """Return `study(self)`, which is worked out once: perhaps already, by the process that parsed the page."""
        if study not in self.findings:
            self.findings[study] = study(self)
        return cast(T, self.findings[study])

    @property
    def body(self) -> bytes:
        return self._body

    @cached_property
    def encoding(self) -> str:
        return html_encoding(self._content_type, self._body, url=self.url)

    @cached_property
    def markup(self) -> str:
        markup = html_to_unicode(self._content_type, self._body, url=self.url)[1]
        # In XML <script/> is complete; to the HTML parser it would swallow the rest of the page.
        is_xml = "xml" in (self._content_type or "").lower()
        return _SELF_CLOSED.sub(r"<\1\2></\1>", markup) if is_xml else markup

    @cached_property
    def tree(self) -> LexborHTMLParser:
        """The elements, less scripts and styles."""
        return self._parsed[0]

    @property
    def scripts(self) -> list[Script]:
        return self._parsed[1]

    @cached_property
    def _parsed(self) -> tuple[LexborHTMLParser, list[Script]]:
        utf8 = self.markup.encode()
        if too_deep(utf8):
            raise TooDeepError
        tree = LexborHTMLParser(utf8, options=LexborDocumentOptions.WO_EVENTS)
        scripts = [(node.attributes, node.text()) for node in tree.tags("script")]
        tree.strip_tags(["script", "style"])
        return tree, scripts

    @cached_property
    def base(self) -> Base:
        hrefs = (node.attributes for node in self.elements["base"])
        declared = join(self.url, next((base["href"] or "" for base in hrefs if "href" in base), ""))
        usable = declared and not declared.startswith(("data:", "javascript:"))
        url = declared if declared and usable else self.url
        if self._body.startswith(SETTLED):
            return RouteBase(url, self.url, id_is_heading=b'class="markdown-section"' in self._body)
        return Base(url, self.encoding)

    @property
    def title(self) -> str | None:
        node = self.tree.css_first("title")
        if node and _in_drawing(node):
            node = next((node for node in self.tree.tags("title") if not _in_drawing(node)), None)
        return squeezed(node.text(), TITLE_LIMIT) or None if node else None

    @cached_property
    def text(self) -> str:
        """All the text in the body, menus included."""
        return self.tree.body.text_lexbor() if self.tree.body else ""

    @cached_property
    def digest(self) -> int:
        """A 63-bit hash of what a reader sees: the text and the images, but not where links lead."""
        images = [node.attributes.get("src") or "" for node in self.elements["img"]]
        return xxh3_64_intdigest(self.text.encode(), xxh3_64_intdigest(" ".join(images).encode())) >> 1

    def meta(self, attribute: str, *names: str) -> list[str]:
        """Return the content of each meta tag whose `attribute` is one of the names."""
        return [
            tag.get("content") or "" for tag in self.meta_tags if (tag.get(attribute) or "").strip().lower() in names
        ]

    @cached_property
    def meta_tags(self) -> list[dict[str, str | None]]:
        return [node.attributes for node in self.elements["meta"]]

    def links(self, embedded: bool = False) -> dict[str, Link]:
        """Return one link for each other URL named, by its target, with images, sounds and videos if `embedded`.

        Of several links to one target, the first anchor text counts, nofollow only if all say so, and the main
        text before any other region.
        """
        links = self._anchors()
        for href, link in (*self._other_links(), *(self._embedded() if embedded else ())):
            if (target := self.base.resolve(href)) and not target.endswith(HIDDEN_MAILTO):
                link.target = target
                merge_link(links, link)
        links.pop(self.url, None)
        self.known_links = links
        return links

    @cached_property
    def known_links(self) -> Mapping[str, Link]:
        """What `links` returned last, so that a study need not find the links again."""
        return self.links()

    def _anchors(self) -> dict[str, Link]:
        """The A elements. Most of a crawl's own time is spent in this loop."""
        links: dict[str, Link] = {}
        complete: set[str] = set()  # hrefs to which another element could add nothing
        resolve, has_routes = self.base.resolve, isinstance(self.base, RouteBase)
        place_of = self._regions.place_of
        for node in self.tree.tags("a"):
            attributes = node.attrs
            href, mark, fragment = attributes.sget("href").partition("#")
            href += mark + fragment if has_routes else mark
            if not href and "href" not in attributes:
                if "xlink:href" not in attributes or not _in_drawing(node):
                    continue
                href = attributes.sget("xlink:href")
            if href in complete:
                continue
            target = resolve(href)
            if target is None or target == self.url or target.endswith(HIDDEN_MAILTO):
                complete.add(href)
                continue
            anchor = squeezed(node.text_lexbor(), ANCHOR_LIMIT) or _described(node)
            rel, nofollow = _read_rel(written) if (written := attributes.sget("rel")) else (None, False)
            region, unmarked, _ = place_of(node)
            if rel and region == "main" and not NAVIGATING.isdisjoint(rel.split()):
                region, unmarked = "nav", False
            link = Link(target, anchor, "a", nofollow, False, _PAGE, None, rel, region, unmarked)
            if target in links:
                merge_link(links, link)
            else:
                links[target] = link
            if anchor and not nofollow and region == "main":
                complete.add(href)
        return links

    @cached_property
    def _regions(self) -> Regions:
        return Regions(self.tree)

    def _placed(self, link: Link, node: LexborNode) -> Link:
        link.region, link.unmarked, _ = HEAD if node.tag in ("link", "meta") else self._regions.place_of(node)
        return link

    @cached_property
    def elements(self) -> dict[str | None, list[LexborNode]]:
        """The few elements of other kinds that matter, by tag, from one walk through the tree."""
        elements = defaultdict(list)
        for node in self.tree.css("area, base, frame, iframe, img, link, meta"):
            elements[node.tag].append(node)
        return elements

    def _other_links(self) -> Iterator[tuple[str, Link]]:
        for tag, names in (("area", ["href"]), ("frame", ["src"]), ("iframe", ["src"]), ("link", ["href", "src"])):
            for node in self.elements[tag]:
                attributes = node.attributes
                rel, nofollow = _read_rel(attributes.get("rel") or "")
                asset = tag == "link" and bool(_ASSET_RELATIONS.search(rel or ""))
                anchor = _label(attributes)
                for name in names:
                    if href := attributes.get(name):
                        skip = ASSET if asset else None
                        yield href, self._placed(Link("", anchor, tag, nofollow, asset, _PAGE, skip, rel), node)
        if hrefs := list(filter(None, map(refresh_href, self.meta("http-equiv", "refresh")))):
            yield hrefs[0], Link("", "", "refresh", region="head")

    def _embedded(self) -> Iterator[tuple[str, Link]]:
        captions = Captions()
        for href, tag, node in embedded_files(self.tree):
            anchor, parent = _label(node.attributes), node.parent
            if not anchor and node.tag in ("source", "param") and parent:
                anchor = _described(parent)
            said = (squeezed(text or "", ANCHOR_LIMIT) for text in (captions.of(node), node.attributes.get("title")))
            caption = joined_caption(anchor, *said)
            yield href, self._placed(Link("", anchor, tag, kind=Kind.EMBEDDED, caption=caption), node)
            # A thumbnail's caption is also that of the file which it leads to.
            if caption and parent and parent.tag == "a" and (larger := parent.attributes.get("href")):
                rel, nofollow = _read_rel(parent.attributes.get("rel") or "")
                yield larger, self._placed(Link("", anchor, "a", nofollow, rel=rel, caption=caption), parent)


def merge_link(links: dict[str, Link], link: Link) -> None:
    """Add a link, or let it complete the one that has the same target."""
    first = links.setdefault(link.target, link)
    if link.asset:
        return
    if Kind.EMBEDDED in (first.kind, link.kind) or link.caption:
        kept = (link.anchor or first.anchor) if link.kind > first.kind else (first.anchor or link.anchor)
        first.caption = link.caption = joined_caption(kept, first.caption, link.caption, first.anchor, link.anchor)
    if first.asset or link.kind > first.kind or (first.tag, link.tag) == ("link", "refresh"):
        link.anchor = link.anchor or first.anchor
        links[link.target] = link
    else:
        first.anchor = first.anchor or link.anchor
        if first.nofollow and not link.nofollow:
            first.nofollow, first.rel = False, link.rel
        elif link.tag == first.tag and not link.nofollow:
            first.rel = first.rel or link.rel
        if link.region == "main" and (first.region != "main" or first.unmarked):
            first.region, first.unmarked = "main", link.unmarked


def refresh_href(content: str) -> str | None:
    """Return where a Refresh header or meta tag leads."""
    found = _REFRESH.match(content)
    return found[1] or found[2] or found[3] if found else None


def _in_drawing(node: LexborNode) -> bool:
    parent = node.parent
    while parent and parent.tag not in ("svg", "head", "body"):
        parent = parent.parent
    return parent is not None and parent.tag == "svg"


@lru_cache(256)
def _read_rel(written: str) -> tuple[str | None, bool]:
    """Return a rel attribute as it is stored, and whether it says nofollow."""
    words = written.lower().replace(",", " ").split()
    return " ".join(words)[:REL_LIMIT] or None, "nofollow" in words


def squeezed(text: str, limit: int) -> str:
    """Return the start of a text, with single spaces. An anchor that was never closed may hold the whole page."""
    return " ".join(text.split(None, limit))[:limit]


def _label(attributes: dict[str, str | None]) -> str:
    return squeezed(attributes.get("alt") or "", ANCHOR_LIMIT) or squeezed(attributes.get("title") or "", ANCHOR_LIMIT)


def _described(node: LexborNode) -> str:
    """Stand in for an element's missing text with its images' alt text, or its own title."""
    images = [label for child in node.traverse() if child.tag == "img" and (label := _label(child.attributes))]
    return " ".join(images)[:ANCHOR_LIMIT] or _label(node.attributes)
