"""The requests that the engine is working on: how each is made, what it leads to, and how it ends."""

import logging
from dataclasses import dataclass

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, DownloadCancelledError, IgnoreRequest

from crawlproj.download.attempt import ATTEMPT, Attempt
from crawlproj.download.errors import LongPauseError, NotLeasedError, RefusedError
from crawlproj.engine import internals
from crawlproj.engine.interfaces import StoresPages, YieldsPages
from crawlproj.engine.parser import PARSED, bare_page, may_pass
from crawlproj.engine.request_storage import RequestStorage, identity
from crawlproj.engine.run import run_of
from crawlproj.engine.site_trouble import JUDGEMENT, TARGET, postponed_for
from crawlproj.errors import UserError, one_line
from crawlproj.frontier.enqueuer import Enqueuer
from crawlproj.frontier.recorder import MOST_TRIES, Recorder
from crawlproj.frontier.seeds import Seeds
from crawlproj.items import Skip, Target
from crawlproj.parsing.urls import normalise
from crawlproj.store.encoding import row_id

logger = logging.getLogger(__name__)
LOST = Skip("lost", "its request could not be stored, and the run ended")
TURNED_AWAY = Skip("middleware", "a downloader middleware turned it away")
NOT_REQUESTED = Skip("spider", "the spider did not ask for it")
STAYS_PENDING = (CloseSpider, DownloadCancelledError, LongPauseError, NotLeasedError)


@dataclass(frozen=True, slots=True)
class _Entry:
    target: Target
    request: Request


class InFlight:
    def __init__(self, crawler: Crawler, crawl_id: int, enqueuer: Enqueuer, recorder: Recorder, seeds: Seeds) -> None:
        assert crawler.spider is not None
        self._run, self._crawl_id = run_of(crawler), crawl_id
        self._enqueuer, self._recorder, self._seeds = enqueuer, recorder, seeds
        self._spider = crawler.spider if isinstance(crawler.spider, YieldsPages) else None
        self._storage = RequestStorage(crawler.spider)
        self._pipelines = [p for p in internals.item_pipelines(crawler.engine) if isinstance(p, StoresPages)]
        self._entries: dict[int, _Entry] = {}  # by request id
        self._warned_of_robots = False
        self.responses = 0  # that reached the engine, of the requests that have ended

    def __len__(self) -> int:
        return len(self._entries)

    def begin(self, target: Target) -> Request | None:
        """Return the request for a URL whose turn has come."""
        if (request := self._storage.pop_retry(target)) is None:
            if target.request is not None:
                request = self._storage.unpack(target)
            elif self._spider:
                request = self._spider.request_for(target)
            else:
                request = Request(target.url, meta={"verbatim_url": True})
            if request is None:
                self._recorder.skip(target, LOST)
                return None
            if target.tries:
                request.meta["retry_times"] = target.tries
        request.meta[TARGET], request.meta["depth"] = target, target.depth
        request.meta.pop(JUDGEMENT, None)
        self._entries[request.id] = _Entry(target, request)
        self._recorder.expect(target)
        return request

    def enqueue(self, request: Request) -> bool:
        """Take a request from the engine: a retry, a child of a request in flight, or else a seed."""
        if (url := normalise(request.url)) is None:
            logger.warning("Only http and https are fetched, so %s is dropped.", request)
            return False
        if request.meta.get("dont_obey_robotstxt") and not self._warned_of_robots:
            self._warned_of_robots = True
            logger.warning("The meta key dont_obey_robotstxt has no effect: only ROBOTSTXT_OBEY=False lifts the rule.")
        parent = self._entries.get(request.id) or self._entries.get(request.parent_id or 0)
        if parent is None:
            self._seeds.add(self._target(request, url, 0, 0), request.dont_filter)
            return True
        attempt: Attempt = parent.request.meta.get(ATTEMPT) or Attempt()
        source = parent.target
        postponed = postponed_for(parent.request) if attempt.replaced else None
        if (postponed or self._is_retry(parent, request, url)) and self._recorder.expects(source):
            self._storage.keep_retry(source, request)
            self._recorder.retry(source, postponed or attempt.problem)
        else:
            depth, hops = (source.depth, source.hops + 1) if attempt.replaced else (source.depth + 1, 0)
            self._recorder.add_child(source, self._target(request, url, depth, hops), request.dont_filter)
        return True

    def end(self, request: Request) -> Target | None:
        """Record what came of a request, unless its page has been through the pipelines, and return its target."""
        if (entry := self._entries.pop(request.id, None)) is None:
            return None
        attempt: Attempt = request.meta.get(ATTEMPT) or Attempt(interruption=CloseSpider())
        self.responses += bool(attempt.response and not attempt.replaced and not attempt.interruption)
        if self._recorder.expects(entry.target):
            self._record(entry.target, request, attempt)
        request.meta.pop(ATTEMPT, None)  # it holds the response, which holds the request
        return entry.target

    def _record(self, target: Target, request: Request, attempt: Attempt) -> None:
        cause = attempt.interruption
        if cause and self._spider and not isinstance(cause, (IgnoreRequest, *STAYS_PENDING)):
            logger.error("Error downloading %s", request, exc_info=cause)
            self._run.fail(component_failure("A downloader middleware", cause))
        if self._run.failure or isinstance(cause, STAYS_PENDING):
            self._recorder.abandon(target)
            return
        if problem := postponed_for(request):
            self._recorder.retry(target, problem)
            return
        self._storage.discard(target)
        if attempt.response is None and attempt.error is None:
            self._recorder.skip(target, cause.skip if isinstance(cause, RefusedError) else TURNED_AWAY)
        elif request.meta.get(PARSED):  # a pipeline or a middleware dropped the page, but it was requested
            self._recorder.add_page(target, bare_page(request), may_pass(request))
        else:  # no item stands for it, and the spider's own pipelines would not know what to do with one
            page, _ = self._run.parser.parse_here(request, attempt.response)
            for link in page.links:
                link.skip = link.skip or NOT_REQUESTED
            for pipeline in self._pipelines:
                pipeline.process_page(page)

    def _is_retry(self, parent: _Entry, request: Request, url: str) -> bool:
        same = identity(request, url) == identity(parent.request, parent.target.url)
        asked_again = request is parent.request or request.dont_filter
        by_downloader = parent.request.meta.get(ATTEMPT, Attempt()).replaced
        counted = request.meta.get("retry_times", 0) > parent.request.meta.get("retry_times", 0)
        return same and asked_again and (by_downloader or counted) and parent.target.tries < MOST_TRIES

    def _target(self, request: Request, url: str, depth: int, hops: int) -> Target:
        target = self._enqueuer.target(url, depth, priority=request.priority, hops=hops)
        target.id = row_id(self._crawl_id, identity(request, url))
        target.request = self._storage.pack(request, target.id)
        return target


def component_failure(component: str, cause: BaseException) -> UserError:
    if isinstance(cause, UserError):
        return cause
    return UserError(f"{component} failed ({one_line(cause)}): mend it, then run the same command to carry on.")
