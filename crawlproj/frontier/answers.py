"""What one answer suggests about the health of its site."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import IntEnum

from scrapy.http import Response

from crawlproj.download.attempt import Attempt, is_cut_short
from crawlproj.download.errors import FetchError, LocalNetworkError, NoSuchHostError, TlsError
from crawlproj.items import Page, Target
from crawlproj.parsing.bot_checks import bot_check
from crawlproj.parsing.domains import own_domain, registered_domain
from crawlproj.parsing.html import Document
from crawlproj.parsing.notices import is_maintenance_notice
from crawlproj.parsing.pages import REDIRECTS, Headers, by_name, redirect_target
from crawlproj.parsing.urls import host_of, path_of
from crawlproj.store.encoding import row_id

REFUSALS = frozenset({403, 451})
TEMPORARY_REDIRECTS = frozenset({302, 303, 307})
FEW_LINKS = 10  # a notice has no more
NO_LINKS = ("links", frozenset[str]())


class Health(IntEnum):
    SOUND = 0  # a page
    ORDINARY = 1  # such as a redirect or a 404 for a new URL, which says little either way
    # The rest are doubtful: they may be the site's trouble rather than the page's.
    CHANGED = 2  # not what was there before, though it may be the page's real content
    REFUSED = 3
    FAILED = 4
    BOT_CHECK = 5


@dataclass(frozen=True, slots=True)
class Answer:
    health: Health
    problem: str = ""
    marks: frozenset[Hashable] = frozenset()  # two answers that share one look alike
    from_server: bool = True  # false if nothing shows that the request got beyond our own network
    local: bool = False  # it certainly did not
    document: Document | None = None

    @property
    def doubtful(self) -> bool:
        return self.health >= Health.CHANGED


def answer_of_attempt(target: Target, attempt: Attempt) -> Answer | None:
    if attempt.response:
        return answer_of_response(target, attempt.response, attempt.failed)
    return answer_of_error(attempt.error, attempt.problem, attempt.failed) if attempt.error else None


def answer_of_error(error: BaseException, problem: str, failed: bool) -> Answer:
    if isinstance(error, NoSuchHostError | TlsError):
        return Answer(Health.REFUSED, problem, from_server=isinstance(error, TlsError))
    answered = isinstance(error, FetchError) and error.answered
    health = Health.FAILED if failed else Health.ORDINARY
    return Answer(health, problem, from_server=answered or not failed, local=isinstance(error, LocalNetworkError))


def answer_of_response(target: Target, response: Response, failed: bool) -> Answer:
    """Judge by status and headers. An HTML page that is sound by these may still be judged by `answer_of_page`."""
    status, headers = response.status, by_name(response.headers)
    if check := bot_check(status, headers, response.body):
        return Answer(Health.BOT_CHECK, check)
    if status < 300 or status == 304:
        return Answer(Health.ORDINARY if is_cut_short(response) else Health.SOUND)
    if status in REDIRECTS:
        return _answer_of_redirect(target, status, headers)
    if failed or status >= 500:
        health = Health.FAILED
    else:
        health = Health.REFUSED if status in REFUSALS or target.was_sound else Health.ORDINARY
    return Answer(health, f"HTTP {status}", frozenset({status}))


def _answer_of_redirect(target: Target, status: int, headers: Headers) -> Answer:
    url = redirect_target(target.url, headers) or target.url
    if target.stored and target.stored.redirect == url:
        return Answer(Health.ORDINARY)
    source, domain = _domain(target.url), _domain(url)
    if domain != source:
        # As a parked domain does, whatever it is asked for.
        to_a_home_page = status in TEMPORARY_REDIRECTS and path_of(url) == "/" and not target.is_seed
        health = Health.CHANGED if to_a_home_page else Health.ORDINARY
        return Answer(Health.REFUSED if target.was_sound else health, f"it redirects to {domain}", frozenset({domain}))
    if path_of(url).rstrip("/") == path_of(target.url).rstrip("/"):  # to https, say
        return Answer(Health.ORDINARY)
    place = url.partition("?")[0]
    marks = frozenset({place} if target.was_sound or status in TEMPORARY_REDIRECTS else ())
    return Answer(Health.CHANGED if target.was_sound else Health.ORDINARY, f"it redirects to {place[:200]}", marks)


def answer_of_page(crawl_id: int, target: Target, page: Page, document: Document, body: bytes) -> Answer:
    marks: set[Hashable] = {("text", page.digest)} if page.links else {("text", page.digest), NO_LINKS}
    stored = target.stored
    if stored and target.was_sound and page.digest == stored.digest:
        return Answer(Health.SOUND, marks=frozenset(marks))
    if len(page.links) <= FEW_LINKS and is_maintenance_notice(document, body):
        return Answer(Health.REFUSED, "it shows a maintenance notice", frozenset(marks))
    had = stored.some_links if stored and stored.sound else frozenset()
    if had and not any(row_id(crawl_id, link.target) in had for link in page.links):
        marks.add(("links", frozenset(link.target for link in page.links)))
        return Answer(Health.CHANGED, "its pages have lost their links", frozenset(marks))
    return Answer(Health.SOUND, marks=frozenset(marks), document=document)


def _domain(url: str) -> str:
    host = host_of(url)
    return registered_domain(host) or own_domain(host)
