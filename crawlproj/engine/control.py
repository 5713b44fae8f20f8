"""Asks for a site's control page, which the spider never sees: `frontier.monitor` says why."""

from contextlib import suppress

from scrapy import Request
from scrapy.exceptions import CloseSpider
from scrapy.http.request import NO_CALLBACK

from crawlproj.download.meta import AS_SERVED, BODY_POLICY, BodyPolicy
from crawlproj.engine.run import CrawlRun
from crawlproj.frontier.answers import Answer, Health, answer_of_attempt
from crawlproj.items import Target


async def ask_for_control_page(run: CrawlRun, target: Target) -> Answer | None:
    """Return None if a middleware turns the request away."""
    meta = AS_SERVED | {"dont_retry": True, "dont_cache": True, BODY_POLICY: BodyPolicy(only_html=True)}
    request = Request(target.url, NO_CALLBACK, headers=target.conditions, meta=meta)
    attempt = await run.requests.send(request, await run.reservations.prepare(target.url))
    answer = answer_of_attempt(target, attempt)
    if answer and answer.health == Health.SOUND and attempt.response and attempt.response.body:
        with suppress(CloseSpider):
            _, answer = await run.parser.read(target, attempt.response)
    return answer
