"""What the `evidence` method knows before a crawl: a small neural network, which tools/fit_focus_prior.py fits.

Its hidden units are regressors beside the features themselves. They let a sign count according to the others: an anchor
that echoes the description promises much on a page of links, and little if it has led nowhere three times.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from crawlproj.focus.vectors import Floats

FILE = "prior.npz"
MOST_DEVIATIONS = 4  # the hidden units must not run away on a web unlike those fitted on


@dataclass(frozen=True)
class Prior:
    features: list[str]
    centres: Floats  # of the features
    deviations: Floats
    hidden: Floats  # a column for each unit; the last row is the bias
    weights: Floats  # in log odds, of the `regressors`

    def regressors(self, rows: Floats) -> Floats:
        """Given rows of features, return rows of: those in standard deviations, the hidden units, and a 1."""
        scaled = (rows - self.centres) / self.deviations
        units = np.tanh(np.clip(scaled, -MOST_DEVIATIONS, MOST_DEVIATIONS) @ self.hidden[:-1] + self.hidden[-1])
        return np.hstack([scaled, units, np.ones((len(rows), 1), rows.dtype)])


@cache
def fitted_prior() -> Prior:
    with files("crawlproj.focus").joinpath(FILE).open("rb") as file, np.load(file) as fitted:
        return Prior(fitted["features"].tolist(), **{name: fitted[name] for name in fitted if name != "features"})
