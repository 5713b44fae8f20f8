"""A discrete power law fitted to the tail of a distribution, and tested, after Clauset, Shalizi and Newman (2009).

The exponent is the maximum-likelihood one, and the tail begins where the Kolmogorov-Smirnov distance is least. The
goodness of fit is the share of samples, drawn from the fitted law, that their own best fit misses by at least as much.
Vuong's test compares the fit with that of a log-normal, rounded to whole numbers, on the same tail.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtr, zeta

from crawlproj.graph.adjacency import Floats, Ints

LEAST_TAIL = 50
LEAST_VALUES = 4  # different ones in a tail
MOST_CANDIDATES = 200
STEEPEST = 6  # the last few values of any distribution, Poisson's too, pass for a power law that is steep enough
LEAST_SPAN = 10  # a tail whose values lie within this factor is too short to show a law
SIGNIFICANCE = 0.1
SAMPLES_AT_ONCE, MOST_SAMPLES = 100, 1000
EXACT_DRAWS = 1000  # values above xmin that are drawn exactly; beyond them, a continuous law is as good
PROBES = np.linspace(0, 0.9, 10) ** 2  # shares of the way through a tail's values


@dataclass(frozen=True)
class Fit:
    """If every tail is steeper than STEEPEST, there is only the verdict."""

    verdict: str  # "ruled out", "plausible" or "too short"
    goodness_of_fit: float | None = None  # the p-value: a power law is ruled out at SIGNIFICANCE or less
    samples: int = 0  # that it rests on
    alpha: float | None = None
    alpha_error: float | None = None  # the standard error
    xmin: int | None = None
    tail: int | None = None  # how many values are at least xmin
    ks: float | None = None
    lognormal_mu: float | None = None
    lognormal_sigma: float | None = None
    likelihood_ratio: float | None = None  # normalised; above 0 where the power law fits better
    p_value: float | None = None
    favoured: str | None = None  # "power law", "log-normal" or "neither"


class Histogram(NamedTuple):
    values: Floats  # rising, from 1 up
    counts: Ints


def fit_power_law(sample: Ints, seed: int = 0) -> Fit | None:
    """Return None if there are too few values, or too few different ones, for a fit to mean anything."""
    whole, counts = np.unique(sample[sample > 0], return_counts=True)
    seen = Histogram(whole.astype(np.float64), counts)
    if not len(_candidates(seen)):
        return None
    fits = [(_whole_distance(seen, n, alpha), alpha, n) for n, alpha in zip(*_tails(seen, STEEPEST), strict=True)]
    if not fits:
        return Fit("ruled out")
    ks, alpha, first = min(fits)
    goodness, samples = _goodness_of_fit(seen, first, alpha, ks, np.random.default_rng(seed))
    values, counts = seen.values[first:], seen.counts[first:]
    verdict = "plausible" if values[-1] >= LEAST_SPAN * values[0] else "too short"
    tail = int(counts.sum())
    mu, sigma = _fit_lognormal(values, counts)
    gains = -alpha * np.log(values) - np.log(zeta(alpha, values[0])) - _lognormal_logs(values, mu, sigma)
    gain = np.average(gains, weights=counts)
    ratio = float(gain * np.sqrt(tail / max(1e-300, np.average((gains - gain) ** 2, weights=counts))))
    p_value = float(2 * ndtr(-abs(ratio)))
    return Fit(
        verdict="ruled out" if goodness <= SIGNIFICANCE else verdict,
        goodness_of_fit=goodness,
        samples=samples,
        alpha=float(alpha),
        alpha_error=float(alpha - 1) / tail**0.5,
        xmin=int(values[0]),
        tail=tail,
        ks=ks,
        lognormal_mu=mu,
        lognormal_sigma=sigma,
        likelihood_ratio=ratio,
        p_value=p_value,
        favoured="neither" if p_value >= SIGNIFICANCE else "power law" if ratio > 0 else "log-normal",
    )


def _from_each(amounts: Floats) -> Floats:
    return np.cumsum(amounts[::-1])[::-1]


def _candidates(seen: Histogram) -> Ints:
    """Return the indices at which a tail may begin."""
    number = min(int((_from_each(seen.counts) >= LEAST_TAIL).sum()), len(seen.values) - LEAST_VALUES + 1)
    if number <= MOST_CANDIDATES:
        return np.arange(number)
    return np.unique(np.geomspace(1, number, MOST_CANDIDATES).astype(int) - 1)


def _tails(seen: Histogram, steepest: float) -> tuple[Ints, Floats]:
    """Return the candidates that are not too steep, and the exponent of each, by Newton's method on all at once."""
    firsts, step = _candidates(seen), 1e-4
    starts = seen.values[firsts]
    mean_logs = (_from_each(seen.counts * np.log(seen.values)) / _from_each(seen.counts))[firsts]
    alphas = 1 + 1 / (mean_logs - np.log(starts - 0.5))  # the continuous law's, which is a little too low
    for _ in range(20):
        alphas = np.clip(alphas, 1 + 2 * step, steepest + 1)
        below, at, above = np.log(zeta(alphas + np.array([[-step], [0], [step]]), starts))
        moves = (mean_logs + (above - below) / (2 * step)) * step**2 / (above - 2 * at + below)
        alphas -= moves
        if ((np.abs(moves) < 1e-3) | (alphas > steepest + 1)).all():
            break
    return firsts[alphas <= steepest], alphas[alphas <= steepest]


def _distance(seen: Histogram, places: Ints, alpha: Floats | float) -> Floats:
    """Return the Kolmogorov-Smirnov distance, judged at those indices, of the tail that begins at the first of them.

    `places` may have a column for each of several tails.
    """
    values, seen_from_here = seen.values[places], _from_each(seen.counts)[places]
    from_here = zeta(alpha, values)
    gaps = from_here / from_here[0] - seen_from_here / seen_from_here[0]
    gaps_beyond = gaps - values**-alpha / from_here[0] + seen.counts[places] / seen_from_here[0]
    distance: Floats = np.maximum(np.abs(gaps), np.abs(gaps_beyond)).max(axis=0)
    return distance


def _whole_distance(seen: Histogram, first: int, alpha: float) -> float:
    return float(_distance(seen, np.arange(first, len(seen.values)), alpha))


def _fits_within(seen: Histogram, distance: float, steepest: float) -> bool:
    """Say whether the best fit is nearer than the distance. A few values of each tail rule most tails out."""
    firsts, alphas = _tails(seen, steepest)
    places = firsts + (PROBES[:, None] * (len(seen.values) - 1 - firsts)).astype(int)
    hopeful = _distance(seen, places, alphas) < distance
    return any(_whole_distance(seen, *tail) < distance for tail in zip(firsts[hopeful], alphas[hopeful], strict=True))


def _goodness_of_fit(
    seen: Histogram, first: int, alpha: float, ks: float, rng: np.random.Generator
) -> tuple[float, int]:
    """Return the p-value and the number of samples, which stop once it is clear on which side of SIGNIFICANCE it lies.

    A sample is drawn as a histogram, so its cost does not grow with the graph: below the tail from what was seen, and
    in the tail from the law.
    """
    total, near = int(seen.counts.sum()), seen.values[first] + np.arange(EXACT_DRAWS)
    values = np.concatenate([seen.values[:first], near])
    law = near**-alpha / zeta(alpha, near[0]) * seen.counts[first:].sum()
    shares = np.concatenate([seen.counts[:first], law, [0]]) / total  # the last gets what is left

    def drawn() -> Histogram:
        counts = rng.multinomial(total, shares)
        far = np.rint((near[-1] + 0.5) * np.exp(np.minimum(rng.exponential(1 / (alpha - 1), counts[-1]), 30)) + 1e-9)
        far, far_counts = np.unique(far, return_counts=True)
        present = np.flatnonzero(counts[:-1])
        return Histogram(np.concatenate([values[present], far]), np.concatenate([counts[present], far_counts]))

    worse = samples = 0
    steepest = max(STEEPEST, 1.5 * alpha)  # a sample of a law near the limit must not fail for being just past it
    while samples < MOST_SAMPLES:
        worse += sum(not _fits_within(drawn(), ks, steepest) for _ in range(SAMPLES_AT_ONCE))
        samples += SAMPLES_AT_ONCE
        if abs(worse - SIGNIFICANCE * samples) > 2.6 * (SIGNIFICANCE * (1 - SIGNIFICANCE) * samples) ** 0.5:
            break
    return worse / samples, samples


def _lognormal_logs(values: Floats, mu: float, sigma: float) -> Floats:
    """Return the log of each value's probability, given that it is at least the first."""
    above, beyond = log_ndtr((mu - np.log([values - 0.5, values + 0.5])) / sigma)
    logs: Floats = above + np.log(np.maximum(-np.expm1(beyond - above), 1e-300)) - above[0]
    return logs


def _fit_lognormal(values: Floats, counts: Ints) -> tuple[float, float]:
    shares, logs = counts / counts.sum(), np.log(values)
    mean = shares @ logs
    found = minimize(
        lambda point: -(shares @ _lognormal_logs(values, point[0], np.exp(point[1]))),
        [mean, np.clip(np.log(shares @ (logs - mean) ** 2) / 2, -5, 3)],
        method="Nelder-Mead",
        bounds=[(-200, 50), (-5, 3)],  # far out, a log-normal's tail is a power law's
        options={"xatol": 1e-4, "fatol": 1e-9},
    )
    return float(found.x[0]), float(np.exp(found.x[1]))
