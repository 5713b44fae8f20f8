"""What may be shown, in `search`, the report and the site. Each argument is an alias or a value in SQL.

A page answers for itself. A file also needs a page that shows it now and permits it, unless the file is a seed. Where
pages disagree about a file, the one that allows most decides, but NOIMAGECLICK on any of them holds.
"""

from crawlproj.store.encoding import FOLLOWED


def says(page: str, directives: str) -> str:
    """Return the condition that the row of store.pages has one of the directives, which are separated by bars."""
    return f"(coalesce({page}.robots, '') ~ '{directives}')"


def expiry(page: str) -> str:
    return f"substring({page}.robots from 'unavailable_after:([0-9TZ:-]+)')::timestamptz"


def withheld(page: str) -> str:
    """Return the condition that a directive or a verdict forbids showing the page's title, text and anchors."""
    return f"""({says(page, "noindex|noserve")} or coalesce({page}.verdict, '') in ('offensive', 'unsuitable')
        or coalesce({expiry(page)} <= now(), false))"""


def servable(page: str) -> str:
    """Return the condition that the page's own words may be searched and shown."""
    return f"(not {withheld(page)} and coalesce({page}.status, 200) < 400)"


def snippet_limit(page: str) -> str:
    """Return how many characters of the page's text may be shown, or null for any number."""
    return f"""case when {says(page, "noarchive|nosnippet")} then 0
        else substring({page}.robots from 'max-snippet:([0-9]+)')::integer end"""


def is_file(page: str) -> str:
    return f"({page}.file is not null or coalesce({page}.mime, '') ~ '^(image|audio|video)/')"


def permits(source: str, mark: str, file: str) -> str:
    """Return the condition that the source's link with this mark lets the file appear in results."""
    return f"""({servable(source)} and {mark} & {FOLLOWED} <> 0
        and not ({says(source, "noimageindex")} and {file}.mime like 'image/%%')) is true"""


def visible(url: str, page: str, permitted: str) -> str:
    """Return the condition that a URL may appear in results. `permitted` says whether a page permits it as a file."""
    return f"""({servable(page)} and (not {is_file(page)} or {url}.depth = 0 or {permitted})
        and {page}.placeholder is null and {page}.role is distinct from 'checked') is true"""
