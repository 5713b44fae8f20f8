"""Tells trouble with a page from trouble with its site, so that only the first becomes the page's outcome.

A doubtful answer, such as a failure or a 403, leaves its URL pending. It is believed when the URL gives a doubtful
answer again, right after the site has served some other page well. If no page is at hand for that, the site is asked
for a *control page*: one that it has served before. If that fails too, the trouble is the site's, and nothing is
recorded.
"""

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import Enum, auto

from crawlproj.download.network import NetworkMonitor
from crawlproj.frontier.answers import NO_LINKS, Answer, Health
from crawlproj.frontier.refusals import ROUTINE, RefusingFolders
from crawlproj.items import Site, Target
from crawlproj.parsing.notices import words_outside_links
from crawlproj.parsing.urls import path_of
from crawlproj.runtime.cache import RecentCache

MOST_FAILURES = 6  # at which a site is set aside; once the trouble is known to be the site's, a refusal counts double
DOUBTS_PER_CONTROL = 3
EXTRA_TRIES = 3  # for a URL whose tries met different problems, or its site's trouble
ALIKE_PER_CONTROL = 10  # answers that are not doubtful one by one, such as 404s for new URLs
ROUTINE_CREDIT = 8  # refusals believed for each control page, once they are routine
ALL_ALIKE = "it gives the same answer for every URL"


class Decision(Enum):
    RECORD = auto()
    PROVISIONAL = auto()  # record it, and ask again soon: the site has never served a page to compare with
    ACCEPT = auto()  # record it as final, since the change to the whole site has been accepted
    POSTPONE = auto()


type Judge = Callable[[Answer, bool], Decision]  # `SiteMonitor.judge`, for one request


@dataclass(frozen=True)
class MonitorOptions:
    retries: int
    accepts: Callable[[str], bool]  # whether the user has accepted the change to the site with this origin
    forget: Callable[[Target], None]  # drop what was recorded for a URL, and make it pending


@dataclass(frozen=True, slots=True)
class ControlPage:
    target: Target
    marks: frozenset[Hashable]  # as it was


class SiteMonitor:
    def __init__(self, site: Site, options: MonitorOptions, network: NetworkMonitor) -> None:
        self.trouble = site.trouble  # with the whole site, in words
        self.failures = site.failures
        self.back_off_steps = 0  # how often to double the delay before the next request
        self.last_doubt: Answer | None = None  # since the last answer that was not doubtful
        self._site, self._retries, self._network = site, options.retries, network
        self._user_accepts, self._may_accept = options.accepts(site.origin), site.trouble_is_old
        self._accepted = False
        # Requests are numbered, since a page is judged only once it is parsed, which may be after the next request.
        self._requests = self._doubted_request = self._judged_request = 0
        self._credit = 0  # doubtful answers that may be believed before the site must show its health again
        self._doubts = self._confirmations = self._outage_steps = 0
        self._doubted: RecentCache[int, str] = RecentCache(1_000)  # each URL's last problem
        self._had_trouble = bool(site.trouble)  # so that an earlier try of a URL may have met that
        self._doubt_marks: set[Hashable] = set()
        self._refusing = RefusingFolders()
        self._recent: deque[ControlPage] = deque(maxlen=3)
        self._has_control: bool | None = None
        self._control_failed = self._just_controlled = False
        self._alike: list[Target] = []
        self._alike_marks: frozenset[Hashable] = frozenset()
        self._alike_limit, self._alike_due = ALIKE_PER_CONTROL, site.trouble == ALL_ALIKE and not site.trouble_is_old
        self._stand_in: frozenset[Hashable] = frozenset()  # the marks of what the site gives for every URL

    @property
    def must_rest(self) -> bool:
        return self.failures >= MOST_FAILURES and self.last_doubt is not None and not self._network.is_down

    def begin(self) -> int:
        """Learn that a URL is being requested, and return the request's number."""
        self._just_controlled = False
        self._requests += 1
        return self._requests

    def has_judged(self, number: int) -> bool:
        return self._judged_request >= number

    def judge(self, number: int, target: Target, answer: Answer, may_repeat: bool = True) -> Decision:
        """Decide about an answer that will not be retried otherwise."""
        self._judged_request = max(number, self._judged_request)
        if answer.marks & self._stand_in:
            answer = Answer(Health.REFUSED, ALL_ALIKE, answer.marks)
        if target.checked_despite and self._settles_check(answer):
            return Decision.RECORD
        if not answer.doubtful:
            if number >= self._doubted_request:
                self._note_good(target, answer)
            if answer.health == Health.SOUND:
                self._note_control_page(target, answer)
            return Decision.RECORD
        if self._accepts(answer):
            self._accepted = True
            return Decision.ACCEPT
        if _is_refused_as_before(target, answer) and not self._control_failed:
            return Decision.PROVISIONAL if self.trouble else Decision.RECORD
        if self._refusing.is_routine(target.url, answer.problem) and self._credit > 0 and not target.was_sound:
            self._credit -= 1
            self.last_doubt = answer
            return Decision.RECORD
        confirmed = target.tries >= min(self._retries, may_repeat) and not answer.local
        decision = self._believe(target, answer) if confirmed else Decision.POSTPONE
        if answer.health <= Health.REFUSED:
            note = self._refusing.confirm if decision is Decision.RECORD else self._refusing.suspect
            note(target.url, answer.problem)
        self.note_doubt(number, target, answer, decision)
        return decision

    def note_doubt(self, number: int, target: Target, answer: Answer, decision: Decision = Decision.POSTPONE) -> None:
        if self._accepts(answer):
            return
        self.last_doubt, self._doubted_request = answer, max(number, self._doubted_request)
        self._doubt_marks |= answer.marks if len(self._doubt_marks) < 100 else frozenset()
        self._credit, self._doubts = self._credit - 1, self._doubts + 1
        new = self._doubted.get(target.id) is None
        self._doubted[target.id] = answer.problem
        if decision is not Decision.POSTPONE:
            return
        # A retry tells about the page, and only a first try about the site, unless nothing speaks for the site.
        unproven = self._control_failed or (self._has_control is False and target.tries > self._retries)
        if unproven:
            self._count_failure(answer, whole_site=True)
        elif answer.health >= Health.FAILED and (new or self._site.set_aside):
            self._count_failure(answer, whole_site=False)
        elif answer.health >= Health.FAILED:
            self.back_off_steps = min(target.tries + 1, self._retries + 1)
        elif new and self._has_control is False and answer.health == Health.REFUSED:
            self.failures += 1

    def note_unreadable(self, target: Target, answer: Answer) -> bool:
        """Learn that robots.txt cannot be read, and say whether the site is to be taken for gone."""
        if not answer.from_server and (
            self._accepts(answer) or (target.checked_despite and self._settles_check(answer))
        ):
            return True
        self.last_doubt = answer
        self._count_failure(answer, whole_site=True, weight=2)
        return False

    def wants_control(self, target: Target) -> bool:
        """Say whether to ask for a control page before this URL."""
        if self._just_controlled or self._has_control is False:
            return False
        if (self._accepted or self._user_accepts) and self.last_doubt is None:  # a bot check is doubted even then
            return False
        if self._alike_due or self._control_failed:
            return True
        if self.last_doubt is None or self._credit > 0:
            return False
        if self.last_doubt.health == Health.FAILED:
            return target.tries >= self._retries
        most_doubts = DOUBTS_PER_CONTROL + (ROUTINE_CREDIT if self._confirmations >= ROUTINE else 0)
        return target.tries >= min(self._retries, 1) or self._doubts >= most_doubts or bool(self._refusing)

    def recent_control(self, target: Target) -> ControlPage | None:
        """Return a page that the site has served well in this run, and that is not like those in question."""
        suspect = self._alike_marks if self._alike_due else frozenset()
        return next((page for page in self._recent if page.target.id != target.id and not page.marks & suspect), None)

    def note_no_control(self) -> None:
        self._has_control, self._alike_due = False, False

    def judge_control(self, control: ControlPage, answer: Answer) -> list[Target]:
        """Learn how the control page fared. Return any URLs whose recorded outcomes were the site's trouble."""
        self._just_controlled, self._has_control = True, True
        streak, self._alike_due = self._alike_due, False
        suspect = self._doubt_marks | self._stand_in | (self._alike_marks if streak else frozenset())
        alike = (answer.marks - control.marks) & suspect
        unchanged_trouble = streak and not self._alike and answer.doubtful  # it is stored from an earlier run
        well = not (alike or unchanged_trouble or answer.health >= Health.REFUSED)
        self._refusing.note_control(well)
        if well:
            self._alike_limit *= 4 if streak else 1
            self._note_healthy_control()
            return []
        self._recent.rotate(-1)  # the page itself may be gone
        self._control_failed, self._credit, self._confirmations = True, 0, 0
        self._doubted, self._had_trouble = RecentCache(1_000), True
        wrong: list[Target] = []
        if streak and (alike or unchanged_trouble):
            self._stand_in = answer.marks - {NO_LINKS}
            self.last_doubt = Answer(Health.REFUSED, ALL_ALIKE)
            wrong, self._alike = self._alike, []
        self.last_doubt = self.last_doubt or answer
        self._count_failure(self.last_doubt, whole_site=True)
        return wrong

    def note_finished(self) -> None:
        """Learn that the site has no pending URL left."""
        if self._accepted:
            self.trouble, self.failures = None, 0

    def _note_healthy_control(self) -> None:
        self._confirmations += 1
        self._credit = ROUTINE_CREDIT if self._confirmations > ROUTINE else 1
        self._doubts, self._control_failed, self._stand_in = 0, False, frozenset()
        self._doubt_marks.clear()
        # Failures go on counting, since a site may serve its home page from a cache while all else fails.
        if self.last_doubt is None or self.last_doubt.health < Health.FAILED:
            self.trouble, self.failures = None, 0
        elif self.failures < MOST_FAILURES - 1:
            self.trouble = None

    def _accepts(self, answer: Answer) -> bool:
        if answer.health == Health.BOT_CHECK or answer.local or 429 in answer.marks:
            return False
        still_there = self._may_accept and answer.problem == self._site.trouble
        return self._user_accepts or (still_there and (answer.from_server or self._network.is_working))

    def _settles_check(self, answer: Answer) -> bool:
        """A link is broken whether its page or its whole site is at fault, so a refusal or silence is not doubted."""
        if answer.from_server:
            return answer.doubtful and answer.health != Health.FAILED
        return not answer.local and self._network.is_working

    def _believe(self, target: Target, answer: Answer) -> Decision:
        if self._credit > 0:
            return Decision.RECORD if self._is_repeated(target, answer) else Decision.POSTPONE
        if self._has_control is not False and (self._retries or target.revisit or not target.is_seed):
            return Decision.POSTPONE
        if answer.health == Health.CHANGED and (target.was_sound or path_of(target.url) == "/"):
            return Decision.RECORD
        if target.was_sound or not (answer.from_server or target.revisit or self._network.is_working):
            return Decision.POSTPONE
        self.trouble = answer.problem
        return Decision.PROVISIONAL

    def _is_repeated(self, target: Target, answer: Answer) -> bool:
        """Say whether the URL's last try had this problem too, rather than some trouble of the site's."""
        if not 0 < target.tries <= self._retries + EXTRA_TRIES:
            return True
        earlier = self._doubted.get(target.id)
        return not self._had_trouble if earlier is None else earlier == answer.problem

    def _count_failure(self, answer: Answer, whole_site: bool, weight: int | None = None) -> None:
        if self._network.is_down:
            self._outage_steps += 1
            self.back_off_steps = min(self._outage_steps, 3)
            return
        weight = weight or (2 if whole_site and answer.health <= Health.REFUSED else 1)
        self.failures += weight
        self.back_off_steps = max(self.failures // weight, 1)
        if whole_site or self.failures >= MOST_FAILURES:
            self.trouble = answer.problem

    def _note_good(self, target: Target, answer: Answer) -> None:
        marks = answer.marks - {NO_LINKS}
        if not target.revisit:
            self._note_likeness(target, answer, marks)
        if answer.health == Health.ORDINARY and self._control_failed and marks:
            return  # the site may have moved on to another kind of trouble
        self.last_doubt, self.failures, self._doubts, self._outage_steps = None, 0, 0, 0
        self._control_failed = False
        self._doubt_marks.clear()
        if answer.health == Health.SOUND or not marks:
            self.trouble, self._may_accept = None, False
        if answer.health == Health.SOUND:
            self._refusing.note_sound(target.url)
            self._credit, self._stand_in = max(self._credit, 1), frozenset()

    def _note_control_page(self, target: Target, answer: Answer) -> None:
        self._has_control = True
        if _may_be_control(target) and not (self._recent and (answer.marks - {NO_LINKS}) & self._recent[0].marks):
            self._recent.appendleft(ControlPage(target, answer.marks))

    def _note_likeness(self, target: Target, answer: Answer, marks: frozenset[Hashable]) -> None:
        if not marks & self._alike_marks:
            self._alike, self._alike_marks, self._alike_due = [], marks, False
        if len(self._alike) < 1_000:
            self._alike.append(target)
        if len(self._alike) == self._alike_limit:  # many honest pages are empty but for their links
            self._alike_due = answer.document is None or words_outside_links(answer.document) > 2


def _is_refused_as_before(target: Target, answer: Answer) -> bool:
    if not target.stored or target.stored.sound or answer.health > Health.REFUSED:
        return False
    return target.stored.status in answer.marks if target.stored.status else not answer.marks


def _may_be_control(target: Target) -> bool:
    """A control page is asked for plainly, so it must not need a spider's own method, body or credentials."""
    request = target.request
    return request is None or (request.get("method", "GET") == "GET" and "in_memory" not in request)
