"""What flows through a crawl: a target is fetched and becomes a page, whose links offer further targets."""

from dataclasses import InitVar, dataclass, field
from datetime import UTC, datetime
from enum import IntEnum, StrEnum
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, Self

# Depths count up from here below a sitemap, so that any path of links from a seed is shorter and replaces them.
ORPHAN_DEPTH = 1_000_000
SOFT_404, WALL = "soft 404", "wall"  # an error page served with success; a login page or a bot check
FEED, CHECKED = "feed", "checked"  # an RSS or Atom feed; a URL of which CHECK_LINKS only asked whether it exists


class Kind(IntEnum):
    """Why a URL is wanted. Where links disagree, the highest counts."""

    SUSPECT = -1  # linked only from pages that add nothing to their site
    NOT_AN_IMAGE = 0  # linked from a page that says NOIMAGEINDEX
    PAGE = 1
    EMBEDDED = 2  # an image, a sound or a video that is part of a page
    SITEMAP = 3


class Skip(NamedTuple):
    """Why a URL is not fetched."""

    reason: str  # a word or two, by which `status` counts
    detail: str | None = None


@dataclass(slots=True)
class Link:
    target: str
    anchor: str = ""
    tag: str = "a"
    nofollow: bool = False
    asset: bool = False  # a style sheet, an icon or the like
    kind: Kind = Kind.PAGE
    skip: Skip | None = None  # why this link is not followed; another link to its target may be
    rel: str | None = None  # in lower case, with single spaces
    region: str | None = None  # main, nav, header, footer, aside or head
    unmarked: bool = False  # no markup gives its region, so it counts as main unless it repeats across the site
    caption: str | None = None  # what else the page says of an embedded file: its caption, and further alt texts

    def __reduce__(self) -> tuple[Any, ...]:
        return Link, _LINK_VALUES(self)


_LINK_VALUES = attrgetter(*Link.__slots__)


class WarcRecord(NamedTuple):
    """A record in a WARC file, as a later one refers to it. No field has a space."""

    file: str  # its name, within WARC_STORE
    type: str
    id: str
    date: str
    payload_digest: str  # empty if it has no payload


NO_BROWSER = "no browser"  # opens the `render_problem` of a page for which there was none


class RenderReason(StrEnum):
    """Why a page's scripts are run, or are not."""

    SHELL = "shell"  # its HTML is an empty shell
    ROUTES = "routes"  # it is a hash route, or links to some
    ADDS = "adds"  # they add links or text
    ALWAYS = "always"  # RENDER says so
    SAMPLE = "sample"  # to see whether they add anything, which they did not
    UNNEEDED = "unneeded"  # not run, since they added nothing to pages like it


class Resource(NamedTuple):
    """A script, or data that a script fetched."""

    status: int
    content_type: str
    body: bytes
    fetched_at: datetime
    responses: tuple[Any, ...]  # scrapy Responses: any redirects, and then the last


@dataclass(slots=True)
class Rendering:
    """What came of running a page's scripts."""

    body: bytes = b""  # the settled page, as HTML in UTF-8
    navigation: str | None = None  # where it tried to go
    resources: dict[str, Resource] = field(default_factory=dict)  # by URL
    unanswered: list[str] = field(default_factory=list)  # the requests that it may have needed, each with why
    passing_failure: str | None = None  # one of those, to its own domain, that failed in a way that may pass
    script_error: str | None = None  # a missing file, or else the first error that no script caught


class StoredPage(NamedTuple):
    """What was kept of a page's last whole answer, which a 304 would leave as it is."""

    mime: str | None
    robots: list[str]
    verdict: str | None
    file: str | None
    text_sought: bool  # any text that it has and allows is stored
    warc_record: WarcRecord | None
    sound: bool = False  # it was a page or a redirect, so there is something to lose
    digest: int | None = None
    some_links: frozenset[int] = frozenset()  # the ids of its first and last few targets
    redirect: str | None = None
    scripted: bool | None = False  # whether its scripts had a part in it; None if that was never considered
    extraction: int | None = None  # as in Download
    checked_at: datetime | None = None  # if it was only checked; long ago if that failed in a way that may pass
    status: int | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Download:
    """How a page was fetched. It goes with the page to the pipelines that store it, and never into a file."""

    target: Target
    response: Any  # a scrapy Response, or None if the download failed
    failed: bool  # in a way that may pass
    text_sought: bool = False  # as KEEP_TEXT asks
    warc_record: WarcRecord | None = None
    rendering: Rendering | None = None
    extraction: int | None = None  # a hash of the settings that say what is read from a page, such as FIELDS

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


class _CarriesDownload:
    __slots__ = ("download",)
    download: Download | None

    def attach(self, download: Download) -> None:
        self.download = download


@dataclass(slots=True)
class Page(_CarriesDownload):
    """The item: one URL that was requested, and what came back."""

    url: str
    status: int | None = None
    mime: str | None = None
    size: int | None = None
    depth: int | None = None
    title: str | None = None
    error: str | None = None
    fetched_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    robots: list[str] = field(default_factory=list)  # the directives of its meta tags and headers
    etag: str | None = None
    last_modified: str | None = None
    digest: int | None = None  # of what a reader sees
    file: str | None = None  # where under FILES_STORE its body is kept
    relevance: float | None = None  # to the crawl's topic, from 0 to 1
    grade: float | None = None  # the school grade at which it reads
    verdict: str | None = None
    reason: str | None = None  # for the verdict
    unfitness: float | None = None  # for children, from 0 to 1, by its subjects
    dale_chall: float | None = None
    harris_jacobson: float | None = None
    fry: float | None = None
    text: str | None = None  # its main text, if that is to be kept
    meta_robots: list[str] | None = None  # the directives of its meta tags alone, if its headers have any too
    canonical: str | None = None  # the URL that it declares
    language: str | None = None
    published: datetime | None = None
    placeholder: str | None = None  # SOFT_404 or WALL, if that was served in place of the page
    role: str | None = None  # FEED or CHECKED, if it is no page to read
    rendered: bool | None = None  # whether its scripts were run; None if that was never considered
    render_reason: str | None = None  # a RenderReason, if it has scripts
    render_problem: str | None = None  # why it may lack what they would have added
    fields: dict[str, Any] = field(default_factory=dict)  # the researcher's own; the values must be fit for JSON
    links: list[Link] = field(default_factory=list)

    if not TYPE_CHECKING:
        # An argument and no field, so that `dataclasses.replace` keeps it while feeds and `asdict` leave it out.
        download: InitVar[Download | None] = None

        def __post_init__(self, download):
            self.download = download

        def __setattr__(self, name, value):
            """`page.author = "Ada"` is short for `page.fields["author"] = "Ada"`."""
            try:
                object.__setattr__(self, name, value)
            except AttributeError:
                self.fields[name] = value

        def __getattr__(self, name):
            if name != "fields" and name in self.fields:
                return self.fields[name]
            raise AttributeError(f"The page has no attribute or field {name!r}", name=name, obj=self)

    @property
    def redirect(self) -> Link | None:
        return self.links[0] if self.links and self.links[0].tag == "redirect" else None


del Page.download  # the argument's default would hide the slot


@dataclass(frozen=True, eq=False)
class Site:
    """A scheme, host and port, as stored when the frontier took it up."""

    id: int
    origin: str
    failures: int  # in a row
    set_aside: str | None  # why
    has_robots: bool  # a copy of its robots.txt is stored
    trouble: str | None = None  # with the whole site
    trouble_is_old: bool = False  # it was first seen on an earlier day
    parked_on: str | None = None  # the crowded server for which it has waited


@dataclass(slots=True, eq=False)
class Target:
    """A URL in the frontier."""

    id: int
    site_id: int
    url: str
    depth: int
    priority: float = 0.0
    kind: int = Kind.PAGE
    hops: int = 0  # redirects in a row that led here
    listed: bool = False  # in a sitemap
    request: dict[str, Any] | None = None  # the rest of a plain scrapy.Request
    tries: int = 0
    revisit: bool = False
    etag: str | None = None
    last_modified: str | None = None
    stored: StoredPage | None = None  # on a revisit
    site: Site | None = None  # set while it is the frontier that is about to fetch it
    checked_despite: Skip | None = None  # why it is not crawled, if CHECK_LINKS only asks whether it exists

    @property
    def conditions(self) -> dict[str, str]:
        """The headers with which a request gets a 304 if the stored page is still current."""
        headers = {"If-None-Match": self.etag, "If-Modified-Since": self.last_modified}
        return {name: value for name, value in headers.items() if value}

    @property
    def was_sound(self) -> bool:
        return bool(self.stored and self.stored.sound)

    @property
    def is_seed(self) -> bool:
        return self.depth == 0 and self.hops == 0

    @property
    def rank(self) -> tuple[float, int]:
        """Lowest goes first."""
        return -self.priority, self.depth
