"""What a page is about, where that makes it unfit for children.

The text is cut into passages of a few sentences. A quick *screen*, a regression on token vectors, reads them all. The
sentence model then reads those that the screen doubts, and two judges share the say: a second regression, and a kernel
ridge regression, which goes by the known passages that are most alike. tools/fit_suitability.py writes all three to
subjects.npz.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from itertools import batched
from typing import NamedTuple

import numpy as np

from crawlproj.focus.learning import logistic
from crawlproj.focus.sentences import embed_sentences
from crawlproj.focus.vectors import DIMENSIONS, Floats, embed_long, unit

FIT, ADULT_WORK = "fit", "work or study for adults"  # the first two classes; the rest are the unfit subjects
SCREEN_ODDS = -3.5  # a passage with lower log odds of being unfit is not read again
SCREEN_WORK = 0.02  # a sample is read only if it has this chance of being adults' work
MOST_SUSPECTS, SAMPLED = 12, 3  # passages that the sentence model reads: the most doubtful, and evenly spaced ones
FEW_SUSPECTS = 2  # of a page that will not be kept in any case
UNFIT_ODDS = -0.6  # log odds from which a short page is unfit
LENGTH_ALLOWANCE = 0.6  # among many passages one will look bad by chance, so that bar rises with their logarithm
PASSAGE_WORDS = 40  # a passage ends with the sentence that brings it to so many words
LEAST_WORDS = 16  # a paragraph with fewer, such as a heading, is read with its neighbour
FEWEST_WORDS = 8  # the subject of a shorter text, such as "Home", would be a guess
FEWEST_DISTINCT = 3  # and so would that of a table which repeats one cell
KERNEL_SHARPNESS, KERNEL_ODDS = 3.0, 6.0  # the second turns that judge's margin into log odds
_KERNEL_SCALES = np.repeat(np.array([0.85, 0.53], np.float32), DIMENSIONS)  # of the two halves of the features
_SENTENCE_END = re.compile(r"""(?<=[.!?])\s+|(?<=[.!?]["'”’)])\s+""")


class Reading(NamedTuple):
    """The passages of a page that the sentence model is to read."""

    suspects: tuple[str, ...] = ()
    sample: tuple[str, ...] = ()  # of the main text
    among: int = 0

    @property
    def passages(self) -> list[str]:
        return list(dict.fromkeys([*self.sample, *self.suspects]))


class Assessment(NamedTuple):
    unfitness: float = 0.0  # from 0 to 1; the page is unfit from 0.5
    subject: str | None = None  # the likeliest of the unfit ones
    adult_work: bool = False


@dataclass(frozen=True)
class SubjectModel:
    classes: list[str]
    screen_weights: Floats  # a column for each class; the last row is the intercept
    weights: Floats
    known: Floats  # the features of the kernel's passages, at any scale
    known_weights: Floats  # a row for each of them

    def screen(self, text: str, other_text: str = "", thorough: bool = True) -> Reading:
        """Choose among the passages of a page's main text and of the rest. A page that will not be kept needs fewer."""
        main, others = ([p for p in passages_of(t) if _has_subject(p)] for t in (text, other_text))
        if not (passages := list(dict.fromkeys(main + others))):
            return Reading()
        found = chances(embed_long(passages), self.screen_weights)
        odds = unfit_odds(found)
        worst = np.argsort(-odds)[: MOST_SUSPECTS if thorough else FEW_SUSPECTS]
        sample = [main[(2 * n + 1) * len(main) // (2 * SAMPLED)] for n in range(SAMPLED)] if thorough and main else []
        if sample and found[list(map(passages.index, sample)), 1].mean() < SCREEN_WORK:
            sample = []
        bar = SCREEN_ODDS + (0 if thorough else 2 * _allowance(len(passages)))  # a long unfit page has clear ones
        suspects = tuple(passages[n] for n in worst if odds[n] > bar)
        return Reading(suspects, tuple(dict.fromkeys(sample)), len(passages))

    def assess(self, reading: Reading) -> Assessment:
        if not (passages := reading.passages):
            return Assessment()
        features = passage_features(passages)
        found, votes = chances(features, self.weights), likeness(features, self._points) @ self.known_weights
        margins = votes[:, 2:].max(1) + votes[:, 2:].sum(1) - votes[:, :2].sum(1)
        odds = (unfit_odds(found) + KERNEL_ODDS * margins) / 2
        bar = UNFIT_ODDS + _allowance(reading.among)
        return Assessment(
            float(logistic(odds - bar).max()),
            self.classes[2 + int(found[odds.argmax(), 2:].argmax())],
            bool(reading.sample and found[: len(reading.sample), :2].sum(0).argmax() == 1),
        )

    @cached_property
    def _points(self) -> Floats:
        return kernel_points(self.known)


@cache
def subject_model() -> SubjectModel:
    with files("crawlproj.reading").joinpath("subjects.npz").open("rb") as file, np.load(file) as fitted:
        return SubjectModel(fitted["classes"].tolist(), **{name: fitted[name] for name in fitted if name != "classes"})


def _allowance(passages: int) -> float:
    return LENGTH_ALLOWANCE * math.log(max(passages / SAMPLED, 1))


def passage_features(passages: Sequence[str]) -> Floats:
    """The sentence model gives a passage's drift, and the token vectors keep the single word that gives it away."""
    return np.hstack([embed_sentences(passages), embed_long(passages)])


def kernel_points(features: Floats) -> Floats:
    return unit(features * _KERNEL_SCALES)


def likeness(features: Floats, points: Floats) -> Floats:
    """Return a Gaussian kernel, with a row for each row of features and a column for each of the `kernel_points`."""
    kernel: Floats = np.exp(KERNEL_SHARPNESS * (kernel_points(features) @ points.T - 1))
    return kernel


def chances(features: Floats, weights: Floats) -> Floats:
    """Return for each row of features the chance of each class, by a multinomial logistic regression."""
    scores = features @ weights[:-1] + weights[-1]
    powers: Floats = np.exp(scores - scores.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True, dtype=powers.dtype)


def unfit_odds(found: Floats) -> Floats:
    odds: Floats = np.log((found[:, 2:].sum(1) + 1e-9) / (found[:, :2].sum(1) + 1e-9))
    return odds


def _has_subject(passage: str) -> bool:
    words = passage.split()
    return len(words) >= FEWEST_WORDS and len(set(words)) >= FEWEST_DISTINCT


def passages_of(text: str) -> list[str]:
    """Cut a text, a paragraph a line, into its distinct passages. Every word is in one."""
    passages: list[list[str]] = []
    words: list[str] = []
    for paragraph in text.splitlines():
        stands_alone = len(paragraph.split()) >= LEAST_WORDS
        if stands_alone and len(words) >= LEAST_WORDS:
            passages.append(words)
            words = []
        earlier = len(passages)
        for sentence in _SENTENCE_END.split(paragraph):
            for part in batched(sentence.split(), PASSAGE_WORDS, strict=False):
                words += part
                if len(words) >= PASSAGE_WORDS:
                    passages.append(words)
                    words = []
        if stands_alone and len(words) >= LEAST_WORDS:
            passages.append(words)
            words = []
        elif stands_alone and len(passages) > earlier:
            passages[-1] += words
            words = []
    if words:
        passages.append([*passages[-1][-LEAST_WORDS:], *words] if passages and len(words) < LEAST_WORDS else words)
    return list(dict.fromkeys(map(" ".join, passages)))
