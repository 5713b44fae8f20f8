"""The region of its page in which an element stands, by the landmarks of HTML and ARIA, or by classes and ids."""

import re
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # of a class or an id
ROLES = {"navigation": "nav", "banner": "header", "contentinfo": "footer", "complementary": "aside", "main": "main"}
ROLES |= dict.fromkeys(("alertdialog", "dialog", "menu", "menubar", "search", "toolbar"), "nav")
NAVIGATING = frozenset({"alternate", "next", "prev", "previous", "up"})  # a link with such a `rel` cites nothing
_LANDMARKS = frozenset({"article", "aside", "footer", "header", "main", "nav"})
_CONTAINERS = _LANDMARKS | {"center", "div", "form", "ol", "p", "section", "table", "td", "ul"}
_PLACE = (
    "(?:area|bar|block|bottom|box|col|column|container|global|inner|left|links|list|main|mobile|outer|page|panel"
    "|primary|right|secondary|site|sphinx|sub|top|wrap|wrapper)*"
)
_NAME = re.compile(  # less its hyphens and digits. `has-sidebar` and `card-header` name no region.
    rf"{_PLACE}(?:(?P<nav>(?:nav|navi|navigation|menu|breadcrumbs?|pager|pagination|path)(?:header|footer|menu)?)"
    rf"|(?P<footer>(?:footer|colophon|copyright)(?:nav|menu)?)|(?P<header>header|masthead)"
    rf"|(?P<aside>sidebar)|(?P<content>content)){_PLACE}"
)


class Place(NamedTuple):
    region: str
    unmarked: bool = False
    in_content: bool = False  # where a header or a footer is an article's own, and not the page's


UNMARKED, MAIN = Place("main", unmarked=True), Place("main", in_content=True)
HEAD = Place("head")
_CONTENT = Place("main", unmarked=True, in_content=True)
_AROUND = {region: Place(region) for region in ("nav", "header", "footer", "aside")}


class Regions:
    """Looks at each ancestor of the links once, and at no other element."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        has_main = tree.css_first("main, [role=main]") is not None
        self._outermost = _AROUND["aside"] if has_main else UNMARKED
        self._places: dict[int, Place] = {}

    def place_of(self, node: LexborNode) -> Place:
        places, unknown, place = self._places, [], self._outermost
        parent = node.parent
        while parent is not None:
            if known := places.get(parent.mem_id):
                place = known
                break
            unknown.append(parent)
            parent = parent.parent
        for parent in reversed(unknown):
            if (tag := parent.tag) in _CONTAINERS:
                attributes = parent.attributes
                place = _inside(place, tag, attributes.get("role"), attributes.get("class"), attributes.get("id"))
            places[parent.mem_id] = place
        return place


@lru_cache(4096)
def _inside(outer: Place, tag: str, role: str | None, classes: str | None, name: str | None) -> Place:
    """Return the place inside an element, given the place around it."""
    by_role = ROLES.get((role or "").strip().lower())
    region = by_role or (tag if tag in _LANDMARKS and not (role and tag == "aside") else None)  # such as a footnote
    if region is None:
        names = (classes or "")[:300].split()
        if name and tag != "section" and "section" not in names:  # a section's id repeats its heading
            names.insert(0, name[:100])
        region = next(filter(None, map(_named, names)), None)
        if region == "content" and name and _named(name[:100]) == region and outer.region in ("header", "nav"):
            return _CONTENT  # the end tag of the header or the menu was forgotten
    match region:
        case "main":
            return MAIN
        case "article":
            return _CONTENT if outer.unmarked else outer
        case "header" | "footer" if outer.in_content and not by_role:
            return outer
        case "header" if outer.region == "nav":
            return outer
        case "nav" | "header" | "footer" | "aside" if outer.region != "footer":
            return _AROUND[region]
    return outer


def _named(name: str) -> str | None:
    found = _NAME.fullmatch("".join(NAME_WORD.findall(name)).lower())
    return found.lastgroup if found else None
