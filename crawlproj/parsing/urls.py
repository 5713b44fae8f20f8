"""URLs in the one spelling that the graph uses.

That is the WHATWG standard's, less fragment, user name, password, and the parameters that are certain to be session
ids or to serve tracking.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import quote

import can_ada

LONGEST_URL = 16_384  # a longer one is data, not an address, and is not even recorded
_ASCII = "".join(map(chr, range(128)))
# Only names that cannot stand for content. `sid`, `session` and `utm_zone` can, and `sessions` learns about those.
_PARAMETER = r"""
    (?:utm_(?:source|medium|campaign|term|content|id|cid|name|reader|referrer|brand|creative|marketing|social|pub)\w*
        | gclid | gclsrc | dclid | gbraid | wbraid | gad_source | srsltid | _ga | _gl | fbclid | igshid | msclkid
        | yclid | twclid | ttclid | mc_cid | mc_eid | mkt_tok | _hsenc | _hsmi | __hs(?:tc|sc|fp)
        | jsessionid | phpsessid | aspsessionid\w* | cftoken | oscsid | zenid)=
"""
_COLDFUSION = re.compile(r"(?:^|&)cftoken=", re.IGNORECASE)  # beside which `cfid` is the other half of a session id
_NOISE = re.compile(_PARAMETER, re.IGNORECASE | re.VERBOSE)
_NOISY_QUERY = re.compile(rf"(?:^|&)(?:{_PARAMETER})", re.IGNORECASE | re.VERBOSE)
_SESSION_IN_PATH = re.compile(r";(?:jsessionid|phpsessid)=[^;/]*|/\((?:[a-z]\([\w-]{20,}\))+\)(?=/)", re.IGNORECASE)
_PLAIN_STARTS, _ABSOLUTE = frozenset(_ASCII[46:63] + _ASCII[64:]) - set("hH"), ("http://", "https://")
_NEEDS_FILE_NAME = re.compile(r"[\x00- ?#]|$|[hH][tTpPsS\t\n\r]*:[\x00- ]*(?:[?#]|$)")


def normalise(url: str) -> str | None:
    """Return an absolute URL in our spelling, or None unless it is a valid http or https one."""
    try:
        return _spell(can_ada.parse(url))
    except ValueError, TypeError:
        return None


def join(base: str, href: str) -> str | None:
    """Return the href made absolute, whatever its scheme, or None if it is invalid."""
    try:
        return (can_ada.parse(base) + href).href
    except ValueError, RuntimeError, TypeError:
        return None


class Base:
    """Resolves the links of one page. Pages in one folder share most links, so results are cached by folder."""

    def __init__(self, url: str, encoding: str = "utf-8") -> None:
        self._url = url.partition("#")[0]
        path = self._url.partition("?")[0]
        self._folder = path[: path.rfind("/") + 1] if url.startswith(("http://", "https://")) else self._url
        self._encoding = "utf-8" if encoding.startswith(("utf-16", "replacement")) else encoding

    def resolve(self, href: str) -> str | None:
        """Return the href's target in our spelling, or None unless it is a valid http or https URL."""
        if self._encoding != "utf-8" and not href.isascii():
            href = _encode_query(href, self._encoding)
        plain = href[:1] in _PLAIN_STARTS or href.startswith(_ABSOLUTE)  # quicker than the pattern
        if len(href) <= 300 and (plain or not _NEEDS_FILE_NAME.match(href)):
            return _resolve(self._folder, href)
        return _resolve.__wrapped__(self._url, href)


@lru_cache(maxsize=50_000)
def _resolve(base: str, href: str) -> str | None:
    try:
        return _spell(can_ada.parse(base) + href)
    except ValueError, RuntimeError, TypeError:
        return None


def _spell(parsed: can_ada.URL) -> str | None:
    url = parsed.href.partition("#")[0]
    if not url.startswith(("http://", "https://")):
        return None
    if "@" in url and parsed.has_credentials():
        url = f"{parsed.protocol}//{url.partition('@')[2]}"
    if "=" not in url and "(" not in url:
        return url
    path, mark, query = url.partition("?")
    if _NOISY_QUERY.search(query):
        paired = _COLDFUSION.search(query)
        url = without_parameters(url, lambda one: _NOISE.match(one) or (paired and one.lower().startswith("cfid=")))
        path, mark, query = url.partition("?")
    origin = origin_of(path)
    bare, removed = _SESSION_IN_PATH.subn("", path[len(origin) :])
    # What is left may be a dot segment, or another session id.
    return normalise(origin + bare + mark + query) if removed else path + mark + query


def parameter_names(url: str) -> list[str]:
    """Return the distinct names of a URL's parameters, in its query or after a semicolon in its path."""
    return list(dict.fromkeys(re.findall(r"[?&;]([^=&;/?]+)=", url.partition("#")[0])))


def without_parameters(url: str, unwanted: Callable[[str], object]) -> str:
    """Return the URL less each `name=value` that is unwanted."""
    address, _, query = url.partition("?")
    kept = "&".join(parameter for parameter in query.split("&") if not unwanted(parameter))
    return f"{address}?{kept}" if kept else address


def _encode_query(href: str, encoding: str) -> str:
    """Browsers send a query in the page's encoding, though a path always in UTF-8."""
    path, mark, query = href.partition("#")[0].partition("?")

    def escape(run: re.Match[str]) -> str:
        return quote(run[0].encode(encoding, "xmlcharrefreplace"), safe="@[\\]^`{|}$(")

    return path + mark + re.sub(r"[^\x00-\x7f]+", escape, query)


def from_header(value: bytes) -> str:
    """Return the URL in a header. As in browsers, bytes beyond ASCII are escaped, not decoded."""
    return quote(value, safe=_ASCII)


def origin_of(url: str) -> str:
    """Return the scheme, host and port of a URL in our spelling."""
    return url[: url.index("/", 8)]


def path_of(url: str) -> str:
    """Return the path, without the query, of a URL in our spelling."""
    return url[url.index("/", 8) :].partition("?")[0]


def host_of(url: str) -> str:
    """Return the host of a URL in our spelling, or of an origin, without brackets or a final dot."""
    authority = url.split("/", 3)[2]
    return authority[1 : authority.index("]")] if authority[0] == "[" else authority.partition(":")[0].rstrip(".")


def extension_of(url: str) -> str:
    """Return the extension of the file that a URL names, in lower case, or nothing."""
    name = url.partition("#")[0].partition("?")[0].rpartition("/")[2]
    _, dot, extension = name.partition(";")[0].rpartition(".")
    return extension.lower() if dot else ""
