"""The verdict on a page: whether a child may read it, and can."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from crawlproj.parsing.blocks import INLINE
from crawlproj.parsing.html import Document
from crawlproj.parsing.maintext import picture_text, running_text
from crawlproj.reading.features import features
from crawlproj.reading.formulas import Scores, apply_formulas
from crawlproj.reading.grade import fitted_model
from crawlproj.reading.language import is_english
from crawlproj.reading.offensive import OffensiveWords
from crawlproj.reading.passage import Passage, read_passage
from crawlproj.reading.verdicts import Verdict

LEAST_WORDS = 20  # in sentences and captions
LEAST_SHARE = 0.2  # of a page's words: one easy sentence says nothing of the long table beside it

# These read the parser's own serialisation, in which "<" only ever opens a tag, and values are in double quotes.
_TEXT_ATTRIBUTE = re.compile(r' (?:alt|title|content|aria-label|placeholder|label|value)="([^"]+)"')
_JOINING_TAG = re.compile(rf"</?(?:{'|'.join(sorted(INLINE - {'a'}))})(?: [^<>]*)?>")
_ANCHOR_TAG = re.compile(r"</?a(?: [^<>]*)?>")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    text: str = ""  # what was judged
    grade: float | None = None
    scores: Scores | None = None
    reason: str | None = None  # for a page without a grade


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
        if word := self._offensive.find(all_words(document)):
            return Judgement(Verdict.OFFENSIVE, reason=f"it says {word!r}")
        text = running_text(document)
        passage = read_passage(text)
        if len(passage.words) < LEAST_WORDS and (described := picture_text(document)):
            text = f"{text}\n{described}".strip()
            passage = read_passage(text)
        return self._rate(text, passage)

    def rate(self, text: str) -> Judgement:
        """Judge plain text, a paragraph a line, on its readability alone."""
        return self._rate(text, read_passage(text))

    def _rate(self, text: str, passage: Passage) -> Judgement:
        size = len(passage.words)
        if size < LEAST_WORDS or (size < 5 * LEAST_WORDS and size < LEAST_SHARE * (size + passage.left_out)):
            return Judgement(Verdict.UNRATED, text, reason="it has too little English text")
        if not is_english(text, passage):
            return Judgement(Verdict.UNRATED, text, reason="it is not in English")
        grade = fitted_model().grade(features(passage))
        verdict = Verdict.KEPT if grade <= self.max_grade else Verdict.TOO_HARD
        return Judgement(verdict, text, grade, apply_formulas(passage, self._harris_jacobson_words))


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
