"""The default method: all the evidence on a URL, pooled over its links, and weighed by what the crawl has shown.

It is a Bayesian logistic regression, updated after each page as an extended Kalman filter. A lead's measures start
with the weights in prior.py and have a full covariance, so a few dozen pages can overturn those weights on another
kind of web. Its terms start at 0, and have a variance each.
"""

from collections.abc import Sequence

import numpy as np

from crawlproj.focus.clues import Lead
from crawlproj.focus.learning import Contrast, Glossary, logistic
from crawlproj.focus.link_features import SIGNS, SignReader, Signs
from crawlproj.focus.method import Method, Word
from crawlproj.focus.outcomes import OUTCOMES, Outcomes
from crawlproj.focus.prior import PRIOR
from crawlproj.focus.terms import ROOM, SPREADS, WORD_SPREADS, clue_terms, hashed, unpacked, url_terms
from crawlproj.focus.topic import Topic
from crawlproj.focus.vectors import Floats

MEASURES = (*SIGNS, *OUTCOMES)
# Pairs of measures of which one changes the other's worth. For one, what the examples link to matters most while the
# crawl has no good page of its own. A measure's last word or two stand for the URL's and the anchors' together.
PAIRS = (
    ("URL: examples link to it", "parents: log odds"),
    ("URL: examples link to it", "parents: poor ones"),
    ("context: meaning", "description"),
    ("outcomes: like names", "meaning"),
    ("description", "title shape"),
    ("parents: poor ones", "obscurity"),
    ("parents: poor ones", "parents: best title"),
    ("parents: relevance", "title shape"),
)
FACTORS = (*MEASURES, *(" with ".join(pair) for pair in PAIRS))
_SIDES = np.array(
    [[[name in (side, f"URL: {side}", f"anchors: {side}") for side in pair] for pair in PAIRS] for name in MEASURES],
    float,
)
DOUBT = 0.08  # in the prior: of each weight, in log odds for a typical change of its measure
SHARED_DOUBT = 0.3  # and of all that rest on one kind of evidence, as a share of them
DRIFT = 0.002  # with each page, so much of that doubt returns
LEVEL_DRIFT = 0.02  # and this much variance is added to the constant, since a frontier grows richer and poorer


def factors(rows: Floats, spreads: Floats) -> Floats:
    """Given rows of MEASURES less their centres, return rows of FACTORS."""
    tame = np.clip(rows, -3 * spreads, 3 * spreads)  # a product must not run away on a web unlike those fitted on
    return np.concatenate([rows, (tame @ _SIDES[..., 0]) * (tame @ _SIDES[..., 1])], axis=-1)


class Evidence(Method):
    def __init__(self, topic: Topic) -> None:
        super().__init__(topic)
        self._reader, self._outcomes = SignReader(topic), Outcomes()
        self._contrast, self._glossary = Contrast(), Glossary()
        weights, centres, spreads = np.array([PRIOR[name] for name in FACTORS]).T
        self._centres, self._spreads = centres[: len(MEASURES)], spreads[: len(MEASURES)]
        self._weights = np.append(weights, -1.0)  # the last is the constant
        self._doubt = np.diag(np.append((DOUBT / spreads) ** 2, 1.0))
        for kinds in (("URL", "anchors"), ("context", "parents"), ("outcomes",)):
            shared = np.append(weights * [name.startswith(kinds) for name in FACTORS], 0.0)
            self._doubt += SHARED_DOUBT**2 * np.outer(shared, shared)
        self._covariance = self._doubt.copy()
        self._term_variances = np.repeat(np.array(list(SPREADS.values()), np.float32) ** 2, ROOM)
        self._term_weights = np.zeros(len(self._term_variances), np.float32)

    def measure(self, leads: Sequence[Lead]) -> tuple[list[Signs], Floats, Floats]:
        """Return the leads' memos, a row of MEASURES for each, and the meaning of each one's names."""
        memos, signs, names = self._reader.read(leads)
        return memos, np.hstack([signs, self._outcomes.measure([memo.company for memo in memos], names)]), names

    def rank(self, leads: Sequence[Lead]) -> Sequence[float]:
        memos, rows, _ = self.measure(leads)
        slots, starts = unpacked([pack for memo in memos for pack in (memo.url_terms, memo.clue_terms)])
        of_url, of_clues = np.add.reduceat(self._term_weights.take(slots), starts).reshape(-1, 2).T
        odds = factors(rows - self._centres, self._spreads) @ self._weights[:-1] + self._weights[-1]
        # Many links weigh more than one, but not in proportion: they tend to say the same.
        promises: list[float] = logistic(odds + of_url + of_clues / np.sqrt([memo.clues for memo in memos])).tolist()
        return promises

    def learn(self, lead: Lead, relevance: float) -> None:
        (memo,), (measures,), (name,) = self.measure([lead])
        label, row = self._contrast.label(relevance), np.append(factors(measures - self._centres, self._spreads), 1.0)
        every, (_, first_of_clues) = unpacked([memo.url_terms, memo.clue_terms])
        slots, back = np.unique(every, return_inverse=True)
        values = np.bincount(back, np.where(np.arange(len(every)) < first_of_clues, 1.0, memo.clues**-0.5))

        pull, term_pull = self._covariance @ row, self._term_variances[slots] * values
        chance = float(logistic(self._weights @ row + self._term_weights[slots] @ values))
        curvature = max(chance * (1 - chance), 0.1)
        step = 1 / (1 + curvature * (row @ pull + term_pull @ values))
        self._weights += step * (label - chance) * pull
        self._term_weights[slots] += step * (label - chance) * term_pull
        self._covariance -= np.outer(step * curvature * pull, pull)
        self._covariance += DRIFT * (self._doubt - self._covariance)
        self._covariance[-1, -1] += LEVEL_DRIFT
        self._term_variances[slots] -= step * curvature * term_pull**2

        self._outcomes.add(lead, name, relevance)
        if abs(label - chance) > 0.3:  # only a surprise moves a word far enough to be worth showing
            self._name_terms(lead)

    def words(self) -> list[Word]:
        return self._glossary.strongest(self._term_weights.take)

    def _name_terms(self, lead: Lead) -> None:
        for terms in (url_terms(lead.url), clue_terms(lead.clues[-1])):
            names = [(word.lower(), kind) for kind, found in zip(WORD_SPREADS, terms, strict=False) for word in found]
            self._glossary.add(unpacked(hashed([terms]))[0][: len(names)].tolist(), names)
