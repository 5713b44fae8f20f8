"""Compares a page as it was served with what its scripts made of it."""

from dataclasses import replace

from crawlproj.items import Link, Page, Rendering
from crawlproj.parsing.scripts import SHELL_TEXT, Lengths
from crawlproj.parsing.urls import origin_of

MORE_TEXT = 0.1  # the share by which scripts must lengthen a long text, for that to count
FEW_WORDS = 20  # characters


def adds_something(served: Page, served_length: int, settled: Page, settled_length: int) -> bool:
    longer = settled_length - served_length > max(FEW_WORDS, min(served_length, SHELL_TEXT), MORE_TEXT * served_length)
    titled = bool(settled.title) and settled.title != served.title
    return longer or titled or not _targets(settled) <= {link.target for link in served.links}


def loses_something(served: Page, served_length: int, settled: Page, settled_length: int) -> bool:
    """A script that fails half way, as when its data is refused, often wipes out what the server had written."""
    shorter = served_length > SHELL_TEXT and settled_length < served_length / 2
    return shorter or len(_targets(settled)) < len(_targets(served)) / 2


def problem_of(rendering: Rendering, settled: Lengths, needed: bool, added: bool) -> str | None:
    """Return why the settled page may lack what a visitor would see."""
    if rendering.passing_failure:
        return f"it may lack content, for want of {rendering.passing_failure}"
    if settled.prose >= SHELL_TEXT:
        return None
    if rendering.unanswered and (needed or added):
        return f"it may be empty for want of {rendering.unanswered[0]}"
    if rendering.script_error and needed and settled.prose < FEW_WORDS:
        return f"it is empty, and a script failed ({rendering.script_error})"
    return None


def as_settled(served: Page, settled: Page) -> Page:
    """Return the settled page, with the response's size. No script can lift a directive of the HTML."""
    return replace(settled, size=served.size, robots=list(dict.fromkeys([*served.robots, *settled.robots])))


def with_navigation(served: Page, target: str) -> Page | None:
    """Return a page whose script goes to another URL, or None if that is no news.

    It is a redirect unless it has other links, which would be lost. Then it gains one, as by a meta refresh.
    """
    if target == served.url or any(link.tag == "refresh" and link.target == target for link in served.links):
        return None
    if _targets(served) - {target}:
        others = [link for link in served.links if link.target != target]
        return replace(served, links=[*others, Link(target, tag="refresh")])
    return replace(served, links=[Link(target, tag="redirect")])


def _targets(page: Page) -> set[str]:
    """Scripts add advertisements' frames and hints for loading to any page, so those do not count."""
    site = origin_of(page.url)
    links = (link for link in page.links if link.tag != "link" and not link.asset)
    return {link.target for link in links if link.tag != "iframe" or origin_of(link.target) == site}
