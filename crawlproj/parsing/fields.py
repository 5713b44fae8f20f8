"""The researcher's own fields, which FIELDS names with selectors as Scrapy's `response.css` and `xpath` take them."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from crawlproj.errors import UserError, one_line
from crawlproj.parsing.html import Document, squeezed

if TYPE_CHECKING:  # only a crawl with FIELDS pays for importing it
    from parsel import Selector

VALUE_LIMIT = 10_000  # characters
MOST_VALUES = 1_000  # in a list


class Field(NamedTuple):
    name: str
    xpath: str
    many: bool  # a list of every match, in place of the first


def compile_fields(selectors: Mapping[str, Any]) -> tuple[Field, ...]:
    return tuple(_compiled(name, selector) for name, selector in sorted(selectors.items()))


def _compiled(name: str, selector: Any) -> Field:
    from cssselect import SelectorError
    from parsel import Selector, css2xpath

    many = isinstance(selector, list) and len(selector) == 1
    written = selector[0] if many else selector
    if not (name.strip() and isinstance(written, str)):
        raise UserError(f'FIELDS has an unusable entry {name!r}: write "NAME": "SELECTOR", or "NAME": ["SELECTOR"].')
    try:
        is_xpath = written.lstrip().startswith(("/", "(", "./", "count(", "string(", "normalize-space("))
        xpath = written if is_xpath else css2xpath(written)
        Selector("<p></p>").xpath(xpath)
    except (SelectorError, ValueError) as error:
        raise UserError(f"The selector of {name!r} in FIELDS is not valid ({one_line(error)}): correct it.") from None
    return Field(name, xpath, many)


def extract_fields(document: Document, fields: tuple[Field, ...]) -> dict[str, Any]:
    """Return the value of each field that matches some text."""
    from parsel import Selector

    root, found = Selector(document.markup, type="html"), dict[str, Any]()
    for name, xpath, many in fields:
        if values := list(islice(filter(None, _texts(root, xpath)), MOST_VALUES if many else 1)):
            found[name] = values if many else values[0]
    return found


def _texts(root: Selector, xpath: str) -> Iterator[str]:
    """An element gives its text, where Scrapy would give its markup."""
    for match in root.xpath(xpath):
        is_element = hasattr(match.root, "tag")
        yield squeezed(match.xpath("string()").get("") if is_element else match.get(), VALUE_LIMIT)
