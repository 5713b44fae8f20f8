"""A discrete power law fitted to the tail of a distribution, after Clauset, Shalizi and Newman (2009).

The exponent is the maximum-likelihood one, and the tail begins where the Kolmogorov-Smirnov distance is least.
Vuong's test compares the fit with that of a log-normal, rounded to whole numbers, on the same tail.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_ndtr, ndtr, zeta

from crawlproj.graph.adjacency import Floats, Ints

LEAST_TAIL = 50
LEAST_VALUES = 4  # different ones in a tail
MOST_CANDIDATES = 200
EXPONENTS = (1.001, 20)
SIGNIFICANCE = 0.1


@dataclass(frozen=True)
class Fit:
    alpha: float
    alpha_error: float  # the standard error
    xmin: int
    tail: int  # how many values are at least xmin
    ks: float
    lognormal_mu: float
    lognormal_sigma: float
    likelihood_ratio: float  # normalised; above 0 where the power law fits better
    p_value: float
    favoured: str  # "power law", "log-normal" or "neither"


def fit_power_law(sample: Ints) -> Fit | None:
    """Return None if there are too few values, or too few different ones, for a fit to mean anything."""
    whole, counts = np.unique(sample[sample > 0], return_counts=True)
    values = whole.astype(np.float64)
    candidates = min(int((np.cumsum(counts[::-1]) >= LEAST_TAIL).sum()), len(values) - LEAST_VALUES + 1)
    if candidates < 1:
        return None
    firsts = np.arange(candidates)
    if candidates > MOST_CANDIDATES:
        firsts = np.unique(np.geomspace(1, candidates, MOST_CANDIDATES).astype(int) - 1)
    ks, alpha, first = min((*_fit_tail(values[first:], counts[first:]), first) for first in firsts)
    values, counts = values[first:], counts[first:]
    tail = int(counts.sum())
    mu, sigma = _fit_lognormal(values, counts)
    gains = -alpha * np.log(values) - np.log(zeta(alpha, values[0])) - _lognormal_logs(values, mu, sigma)
    gain = np.average(gains, weights=counts)
    ratio = float(gain * np.sqrt(tail / max(1e-300, np.average((gains - gain) ** 2, weights=counts))))
    p_value = float(2 * ndtr(-abs(ratio)))
    favoured = "neither" if p_value >= SIGNIFICANCE else "power law" if ratio > 0 else "log-normal"
    return Fit(alpha, (alpha - 1) / tail**0.5, int(values[0]), tail, ks, mu, sigma, ratio, p_value, favoured)


def _fit_tail(values: Floats, counts: Ints) -> tuple[float, float]:
    """Return the Kolmogorov-Smirnov distance and the exponent."""
    shares = counts / counts.sum()
    mean_log = shares @ np.log(values)
    alpha = minimize_scalar(lambda a: a * mean_log + np.log(zeta(a, values[0])), bounds=EXPONENTS, method="bounded").x
    from_here, beyond = zeta(alpha, [values, values + 1]) / zeta(alpha, values[0])
    seen_beyond = 1 - np.cumsum(shares)
    return float(np.abs([beyond - seen_beyond, from_here - seen_beyond - shares]).max()), float(alpha)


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
