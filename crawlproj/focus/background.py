"""A judge that sets a topic's examples against the crawl's own first pages.

What all of a site's pages share, such as a department's name, says nothing of the topic. So in each *view* of a page,
such as its wording or its form, the direction that counts runs from the mean of those pages to that of the examples.
A view weighs as much as it sets the two apart, which is how examples of a kind of page come to be judged by their form.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crawlproj.focus.profiles import Sparse, total
from crawlproj.focus.vectors import Floats

FITTED_AT = (6, 12, 24, 48, 96, 192)  # pages; after the last it no longer changes
HALFWAY, STEEPNESS = 0.55, 7.0  # on a scale from the usual page, 0, to the usual example, 1
MOST_TRUST = 0.8
# In standard deviations of the pages. Examples from another site differ from all of them in ways that do not matter,
# so the scale is never longer than LONGEST_SPAN, and a view in which no page comes near them is left out.
LEAST_APART, LONGEST_SPAN, MOST_APART = 0.5, 5.0, 10.0

type Views = Sequence[Sparse]


@dataclass(frozen=True)
class _Axis:
    direction: Floats
    usual: float
    span: float
    weight: float


class Background:
    def __init__(self, examples: Sequence[Views], described: Sequence[Floats], weights: Sequence[float]) -> None:
        """`described` has for each view the part that the description adds to the examples' direction."""
        self._examples, self._described, self._view_weights = examples, described, weights
        self._pages: list[Views] = []
        self._weights: list[float] = []
        self._axes: dict[int, _Axis] = {}
        self.trust = 0.0  # from 0 to 1: the share of the judgement that is this judge's

    def add(self, page: Views, relevance: float) -> None:
        """Take in a page. One that seems relevant counts for little, so that a good harvest does not raise the bar."""
        if len(self._examples) > 1 and len(self._pages) < FITTED_AT[-1]:
            self._pages.append(page)
            self._weights.append(1 - 0.9 * relevance)
            if len(self._pages) in FITTED_AT:
                self._fit()

    def odds(self, page: Views) -> float:
        """Return the log odds that a page is relevant."""
        known = {view: axis for view, axis in self._axes.items() if len(page[view].slots)}
        weights = [axis.weight * self._view_weights[view] for view, axis in known.items()]
        places = [min((page[view].times(axis.direction) - axis.usual) / axis.span, 1.5) for view, axis in known.items()]
        return STEEPNESS * (math.sumprod(weights, places) / (sum(weights) or 1) - HALFWAY)

    def _fit(self) -> None:
        self._axes = {view: axis for view in range(len(self._described)) if (axis := self._axis(view))}
        seen, apart = sum(self._weights), max((axis.weight for axis in self._axes.values()), default=0)
        self.trust = MOST_TRUST * seen / (seen + 4) * min(apart, 1.0)

    def _axis(self, view: int) -> _Axis | None:
        """Each example and page is placed as if it had no part in the direction, as an unseen page will be."""
        examples, pages = ([one[view] for one in group] for group in (self._examples, self._pages))
        if not all(len(one.slots) for one in examples):
            return None
        described, shares = self._described[view], np.array(self._weights) / (sum(self._weights) + 4)
        summed, common = total(examples, len(described)), total(pages, len(described), shares.tolist())
        length = float(np.linalg.norm(summed)) / len(examples)
        rest = length * described - common
        direction = summed / len(examples) + rest
        own = [one.weights @ one.weights for one in examples]
        good = np.mean(
            [
                (one.times(summed) - n) / (len(examples) - 1) + one.times(rest)
                for one, n in zip(examples, own, strict=True)
            ]
        )
        others = np.array(
            [one.times(direction) + share * one.weights @ one.weights for one, share in zip(pages, shares, strict=True)]
        )
        usual = float(np.average(others, weights=shares))
        apart = (float(good) - usual) / (spread := math.sqrt(np.average((others - usual) ** 2, weights=shares)) + 1e-6)
        if not LEAST_APART < apart < MOST_APART:
            return None
        return _Axis(direction, usual, min(apart, LONGEST_SPAN) * spread, min(apart - LEAST_APART, 2.5))
