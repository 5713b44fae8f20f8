"""The verdict on a page: whether a child may read it, and can."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from crawlproj.parsing.blocks import INLINE
from crawlproj.parsing.html import Document
from crawlproj.parsing.maintext import all_prose, picture_text, running_text
from crawlproj.reading.features import features
from crawlproj.reading.formulas import Scores, apply_formulas
from crawlproj.reading.grade import fitted_model
from crawlproj.reading.language import is_english, is_foreign
from crawlproj.reading.offensive import OffensiveWords
from crawlproj.reading.passage import Passage, read_passage
from crawlproj.reading.subjects import ADULT_WORK, Reading, subject_model
from crawlproj.reading.verdicts import ADULT_LABEL, OLDEST_CHILD, Verdict, cut_off

LEAST_WORDS = 20  # in sentences and captions
LEAST_SHARE = 0.2  # of a page's words: one easy sentence says nothing of the long table beside it
_ADULT_RATING = re.compile(
    r"\b(?:adults?|mature|restricted|RTA-5042-1996-1400-1577-RTA|xxx|18\s?(?:\+|years))(?!\w)", re.I
)

# These read the parser's own serialisation, in which "<" only ever opens a tag, and values are in double quotes.
_TEXT_ATTRIBUTE = re.compile(r' (?:alt|title|content|aria-label|placeholder|label|value)="([^"]+)"')
_JOINING_TAG = re.compile(rf"</?(?:{'|'.join(sorted(INLINE - {'a'}))})(?: [^<>]*)?>")
_ANCHOR_TAG = re.compile(r"</?a(?: [^<>]*)?>")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    text: str = ""  # what was graded
    grade: float | None = None
    scores: Scores | None = None
    reason: str | None = None  # why it is offensive, unsuitable or unrated
    unfitness: float | None = None  # from 0 to 1, by its subjects; from 0.5 it is unsuitable
    word: str | None = None  # the offensive one, which is not stored


class Screened(NamedTuple):
    """A page before the sentence model has read it. Its judgement may still become `unsuitable`."""

    provisional: Judgement
    reading: Reading = Reading()


class ReadingJudge:
    def __init__(
        self,
        max_grade: float = 5,
        offensive_words: Iterable[str] = (),
        allowed_words: Iterable[str] = (),
        harris_jacobson_words: Iterable[str] = (),
    ) -> None:
        self.max_grade = max_grade
        self._offensive = OffensiveWords(offensive_words, allowed_words)
        self._harris_jacobson_words = frozenset(harris_jacobson_words)

    def judge(self, document: Document) -> Judgement:
        return self.conclude(self.screen(document))

    def screen(self, document: Document) -> Screened:
        """Do all that needs no sentence model."""
        text = running_text(document)
        passage = read_passage(text)
        if len(passage.words) < LEAST_WORDS and (described := picture_text(document)):
            text = f"{text}\n{described}".strip()
            passage = read_passage(text)
        foreign = is_foreign(document, text, passage)
        if word := self._offensive.find(all_words(document), english=not foreign):
            return Screened(Judgement(Verdict.OFFENSIVE, reason="it has an offensive word", word=word))
        judgement = self._rate(text, passage, foreign)
        if any(map(is_adult_rating, document.meta("name", "rating") + document.meta("http-equiv", "rating"))):
            return Screened(labelled_adult(judgement))
        if foreign:
            return Screened(judgement)
        titled, thorough = f"{document.title or ''}\n{text}", judgement.verdict == Verdict.KEPT
        return Screened(judgement, subject_model().screen(titled, _text_around(document, text), thorough))

    def conclude(self, screened: Screened) -> Judgement:
        judgement, reading = screened
        if not reading.among:
            return judgement
        unfitness, subject, adult_work = subject_model().assess(reading)
        if unfitness >= 0.5:
            return replace(judgement, verdict=Verdict.UNSUITABLE, reason=subject, unfitness=unfitness)
        if adult_work and self.max_grade <= OLDEST_CHILD:
            return replace(judgement, verdict=Verdict.UNSUITABLE, reason=ADULT_WORK, unfitness=unfitness)
        return replace(judgement, unfitness=unfitness)

    def judge_again(self, title: str, text: str) -> Judgement:
        """Judge the subjects of a page that was kept, from what is stored of it."""
        return self.conclude(Screened(Judgement(Verdict.KEPT), subject_model().screen(f"{title}\n{text}")))

    def rate(self, text: str) -> Judgement:
        """Judge plain text, a paragraph a line, on its readability alone."""
        passage = read_passage(text)
        return self._rate(text, passage, not is_english(text, passage))

    def _rate(self, text: str, passage: Passage, foreign: bool) -> Judgement:
        size = len(passage.words)
        if size < LEAST_WORDS or (size < 5 * LEAST_WORDS and size < LEAST_SHARE * (size + passage.left_out)):
            return Judgement(Verdict.UNRATED, text, reason="it has too little English text")
        if foreign:
            return Judgement(Verdict.UNRATED, text, reason="it is not in English")
        grade = fitted_model().grade(features(passage))
        verdict = Verdict.KEPT if grade <= cut_off(self.max_grade) else Verdict.TOO_HARD
        return Judgement(verdict, text, grade, apply_formulas(passage, self._harris_jacobson_words))


def labelled_adult(judgement: Judgement) -> Judgement:
    if judgement.verdict == Verdict.OFFENSIVE:
        return judgement
    return replace(judgement, verdict=Verdict.UNSUITABLE, reason=ADULT_LABEL, unfitness=1.0)


def is_adult_rating(value: str) -> bool:
    """Say whether a `rating`, from a meta tag or a header, is one for adults."""
    return bool(_ADULT_RATING.search(value))


def _text_around(document: Document, text: str) -> str:
    """Return what else a reader is told: the description, and prose such as comments and advertisements."""
    graded = set(text.splitlines())
    lines = [*document.meta("name", "description"), *all_prose(document)]
    return "\n".join(line for line in lines if line not in graded)


def all_words(document: Document) -> str:
    """Return whatever a page says, seen or not: its text, title, comments, descriptions and tooltips."""
    markup = document.tree.html or ""
    values = _TEXT_ATTRIBUTE.findall(markup)
    # Line breaks in the markup are only spaces. A change of style within a word does not split it.
    markup = markup.replace("\n", " ").replace("</span><span", " <span")
    text = _TAG.sub("\n", _ANCHOR_TAG.sub(" ", _JOINING_TAG.sub("", markup)))
    # A long value with no space in it is a token for the server, and may spell anything.
    text = "\n".join([text, *(value for value in values if len(value) < 40 or " " in value)])
    return text.replace("&nbsp;", " ").replace("&amp;", "&")
