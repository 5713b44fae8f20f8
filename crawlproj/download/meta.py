"""The keys of `Request.meta` through which the downloader and its handler talk, and their values.

Scrapy's own keys, such as `proxy`, `download_timeout` and `download_maxsize`, keep their usual meaning.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from crawlproj.download.files import Draft

PREFIX = "crawlproj."  # such keys belong to one request, and are not stored with it or passed to its successors
PERMIT = f"{PREFIX}permit"
BODY_POLICY = f"{PREFIX}body_policy"
TRANSFER = f"{PREFIX}transfer"
CROSS_SITE = f"{PREFIX}cross_site"  # another site's page asks for it, so it is sent without the user's login
# Every status reaches the caller as it is, and Scrapy does not respell the URL.
AS_SERVED: dict[str, object] = {"dont_redirect": True, "handle_httpstatus_all": True, "verbatim_url": True}
ISSUERS = f"{PREFIX}issuers"  # PEM: the verified chain above the certificate of a site that does not send it all

# Given a response's type and headers, returns the file to write the body to, or None if it is not to be kept.
type Collector = Callable[[str | None, Sequence[tuple[bytes, bytes]]], Draft | None]


@dataclass(frozen=True, slots=True)
class Permit:
    """The gate's permission to send one request. The downloader sets it for as long as the handler runs."""

    url: str  # the request's, normalised
    address: str | None  # the one that was checked; None if only the proxy can resolve the host
    is_valid: Callable[[], bool]  # to be asked once connected, since a worker's lease can expire meanwhile


@dataclass(frozen=True, slots=True)
class BodyPolicy:
    """How much of a body the handler reads. Without one it reads all, up to `download_maxsize`."""

    only_html: bool = False  # leave any other body unread
    further_types: frozenset[str] = frozenset()  # that are read in spite of `only_html`
    truncate: bool = False  # past the size limit, keep the start of the body instead of failing
    collect: Collector | None = None


@dataclass(frozen=True, slots=True)
class Transfer:
    """What the handler learnt of a response. It is set whenever headers arrived, even if reading the body failed."""

    status: int
    mime: str | None = None  # as declared, or sniffed
    size: int | None = None  # of the whole body: counted if it was read, and otherwise as declared
    received: int = 0  # bytes of the body that were read
    file: str | None = None  # where under FILES_STORE the body went
    cut_short: str | None = None  # why a successful response holds only the start of its body
