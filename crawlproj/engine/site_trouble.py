"""A downloader middleware that puts each answer to its site's monitor, and asks again later if that doubts it."""

from dataclasses import dataclass, replace

from scrapy import Request
from scrapy.http import Response

from crawlproj.download.attempt import ATTEMPT, Attempt
from crawlproj.download.errors import FetchError
from crawlproj.download.meta import BODY_POLICY, PREFIX
from crawlproj.frontier.answers import Answer, Health, answer_of_error, answer_of_response
from crawlproj.frontier.monitor import Decision, Judge
from crawlproj.items import Target

TARGET, JUDGE, JUDGEMENT = (f"{PREFIX}{key}" for key in ("target", "judge", "judgement"))  # keys in `Request.meta`


@dataclass(frozen=True, slots=True)
class Judgement:
    answer: Answer
    decision: Decision


class SiteTroubleMiddleware:
    """It stands on the engine's side of Scrapy's RetryMiddleware, and so sees only what that has given up on."""

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if JUDGE not in request.meta:
            return response
        target: Target = request.meta[TARGET]
        attempt: Attempt = request.meta[ATTEMPT]
        answer = answer_of_response(target, response, attempt.failed and response.status >= 400)
        if answer.health == Health.SOUND and response.body and BODY_POLICY in request.meta:
            return response  # the parser will judge it, by its links
        return self._postponed(request, answer, may_repeat=not request.meta.get("dont_retry")) or response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        attempt: Attempt | None = request.meta.get(ATTEMPT)
        if JUDGE not in request.meta or attempt is None or attempt.error is not exception:
            return None
        if isinstance(exception, FetchError) and exception.permanent:
            request.meta.pop("dont_retry", None)  # the downloader set it, for Scrapy's own retries
        answer = answer_of_error(exception, attempt.problem, attempt.failed)
        return self._postponed(request, answer, may_repeat=not request.meta.get("dont_retry"))

    def _postponed(self, request: Request, answer: Answer, may_repeat: bool) -> Request | None:
        return request.replace() if judge(request, answer, may_repeat) is Decision.POSTPONE else None


def judge(request: Request, answer: Answer, may_repeat: bool = True) -> Decision:
    """Ask the monitor about the request's answer, once, and leave its judgement in the request's meta."""
    ask: Judge | None = request.meta.pop(JUDGE, None)
    if ask is None:
        return Decision.RECORD
    decision = ask(answer, may_repeat)
    request.meta[JUDGEMENT] = Judgement(replace(answer, document=None) if answer.document else answer, decision)
    return decision


def postponed_for(request: Request) -> str | None:
    """Return the problem for which the request's URL stays pending, if it does."""
    judgement: Judgement | None = request.meta.get(JUDGEMENT)
    return judgement.answer.problem if judgement and judgement.decision is Decision.POSTPONE else None
