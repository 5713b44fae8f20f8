"""The default method: a Bayesian logistic regression that predicts a URL's relevance from all the links to it.

It is updated after each page, as an extended Kalman filter. The numeric features start with the weights of prior.py and
have a full covariance matrix, so a few dozen pages can overturn those weights on another kind of web. The sparse
features (terms.py) start at 0, and have a variance each.
"""

from collections.abc import Sequence

import numpy as np

from crawlproj.focus.clues import Lead
from crawlproj.focus.fatigue import Fatigue
from crawlproj.focus.learning import LabelScale, Vocabulary, logistic
from crawlproj.focus.link_features import CONTRAST_FEATURES, LINK_FEATURES, LeadFeatures, LinkFeatureExtractor
from crawlproj.focus.method import Method, Word
from crawlproj.focus.outcomes import LIKENESSES, OUTCOME_FEATURES, Outcomes
from crawlproj.focus.prior import fitted_prior
from crawlproj.focus.terms import (
    SLOTS_PER_KIND,
    TERM_DEVIATIONS,
    WORD_DEVIATIONS,
    clue_terms,
    hashed,
    unpacked,
    url_terms,
)
from crawlproj.focus.topic import Topic
from crawlproj.focus.vectors import Floats

TOPIC_FEATURES = ("topic: description", "topic: examples", "topic: names are read")
FEATURES = (*LINK_FEATURES, *CONTRAST_FEATURES, *OUTCOME_FEATURES, *TOPIC_FEATURES)
_LIKENESS = [LINK_FEATURES.index(f"anchors: {name}") for name in LIKENESSES]
PRIOR_DEVIATION = 0.08  # of each weight, in log odds per standard deviation of its feature
SHARED_DEVIATION = 0.3  # of a factor that is common to all the weights of one kind of evidence
FORGETTING = 0.002  # with each page, the covariance returns this far toward the prior's
ILLEGIBLE_PARENT = 2.0  # where the sentence model cannot read the topic, the best parent's relevance weighs this more
ILLEGIBLE_WORDS = 4.0  # and where it cannot read the description, so do that one's own words in and around a link
INTERCEPT_DRIFT = 0.02  # variance added with each page, since the share of relevant URLs changes


class Evidence(Method):
    reads_names = True

    def __init__(self, topic: Topic) -> None:
        super().__init__(topic)
        self._extractor = LinkFeatureExtractor(topic, self.reads_names)
        self._outcomes, self._fatigue = Outcomes(), Fatigue()
        self._labels, self._vocabulary = LabelScale(), Vocabulary()
        self._given = [topic.described_sense.any(), bool(topic.examples), self.reads_names and topic.legible]
        self._prior = prior = fitted_prior()
        self._weights = weights = prior.weights.astype(float)
        for name, extra in (
            ("parents: best", ILLEGIBLE_PARENT * (not topic.legible)),
            ("context: description", ILLEGIBLE_WORDS * (not topic.legible_description)),
        ):
            weights[FEATURES.index(name)] += extra * prior.deviations[FEATURES.index(name)]
        self._prior_covariance = np.diag([*[PRIOR_DEVIATION**2] * (len(weights) - 1), 1.0])
        names = [*FEATURES, *["unit"] * prior.hidden.shape[1], "intercept"]
        for kinds in (("URL", "anchors", "names"), ("context", "parents"), ("outcomes",), ("unit",)):
            shared = weights * [name.startswith(kinds) for name in names]
            self._prior_covariance += SHARED_DEVIATION**2 * np.outer(shared, shared)
        self._covariance = self._prior_covariance.copy()
        self._term_variances = np.repeat(np.array(list(TERM_DEVIATIONS.values()), np.float32) ** 2, SLOTS_PER_KIND)
        self._term_weights = np.zeros(len(self._term_variances), np.float32)

    def features(self, leads: Sequence[Lead]) -> tuple[list[LeadFeatures], Floats, Floats]:
        """Return the leads' memos, a row of FEATURES for each, and the embedding of its URL and anchors."""
        memos, link_features, names = self._extractor.read(leads)
        likeness = link_features[:, _LIKENESS]
        self._outcomes.note_likeness([memo.url_hash for memo in memos], likeness)
        outcomes = self._outcomes.features([memo.neighbourhoods for memo in memos], names, likeness)
        given = np.broadcast_to(self._given, (len(leads), len(TOPIC_FEATURES)))
        return memos, np.hstack([link_features, self._extractor.contrast_features(names), outcomes, given]), names

    def rank(self, leads: Sequence[Lead]) -> Sequence[float]:
        memos, rows, _ = self.features(leads)
        slots, starts = unpacked([pack for memo in memos for pack in (memo.url_terms, memo.clue_terms)])
        of_url, of_clues = np.add.reduceat(self._term_weights.take(slots), starts).reshape(-1, 2).T
        odds = self._prior.regressors(rows) @ self._weights
        odds += self._fatigue.odds([memo.places for memo in memos])
        # Many links weigh more than one, but not in proportion: they tend to say the same.
        promises: list[float] = logistic(odds + of_url + of_clues / np.sqrt([memo.clues for memo in memos])).tolist()
        return promises

    def learn(self, lead: Lead, relevance: float) -> None:
        (memo,), features, (name,) = self.features([lead])
        label = self._labels.label(relevance)
        (row,) = self._prior.regressors(features)
        every, (_, first_of_clues) = unpacked([memo.url_terms, memo.clue_terms])
        slots, back = np.unique(every, return_inverse=True)
        values = np.bincount(back, np.where(np.arange(len(every)) < first_of_clues, 1.0, memo.clues**-0.5))

        gain, term_gain = self._covariance @ row, self._term_variances[slots] * values
        chance = float(logistic(self._weights @ row + self._term_weights[slots] @ values))
        self._extractor.renew_contrasts()
        self._fatigue.add(memo.places, relevance)
        if relevance > 0:
            self._outcomes.add(lead, name, relevance)
        else:
            # A dead link or a file counts against its words and its place, and not against the topic's signs.
            gain[:] = 0
        curvature = max(chance * (1 - chance), 0.1)
        step = 1 / (1 + curvature * (row @ gain + term_gain @ values))
        self._weights += step * (label - chance) * gain
        self._term_weights[slots] += step * (label - chance) * term_gain
        self._covariance -= np.outer(step * curvature * gain, gain)
        self._covariance += FORGETTING * (self._prior_covariance - self._covariance)
        self._covariance[-1, -1] += INTERCEPT_DRIFT
        self._term_variances[slots] -= step * curvature * term_gain**2

        if abs(label - chance) > 0.3:  # only a large error moves a word far enough to be worth showing
            self._record_words(lead)

    def words(self) -> list[Word]:
        return self._vocabulary.strongest(self._term_weights.take)

    def _record_words(self, lead: Lead) -> None:
        for terms in (url_terms(lead.url), clue_terms(lead.clues[-1])):
            names = [
                (word.lower(), kind) for kind, found in zip(WORD_DEVIATIONS, terms, strict=False) for word in found
            ]
            self._vocabulary.add(unpacked(hashed([terms]))[0][: len(names)].tolist(), names)
