"""Our own estimate of the school grade: a weighted sum of features, put on the scale of texts whose grade is known.

tools/fit_grade.py writes grade.json, which also credits the texts that it was fitted on.
"""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np


@dataclass(frozen=True)
class GradeModel:
    weights: dict[str, float]
    ceilings: dict[str, float]  # "That is a cat. That is a dog." has more of "that" than the weight was fitted for
    scale: list[tuple[float, float]]  # weighted sums with their grades, ascending

    def weighted_sum(self, features: dict[str, float]) -> float:
        return sum(
            weight * min(features[name], self.ceilings.get(name, np.inf)) for name, weight in self.weights.items()
        )

    def grade(self, features: dict[str, float]) -> float:
        sums, grades = zip(*self.scale, strict=True)
        return round(float(np.interp(self.weighted_sum(features), sums, grades)), 1)


@cache
def fitted_model() -> GradeModel:
    fitted = json.loads(files("crawlproj.reading").joinpath("grade.json").read_text(encoding="utf-8"))
    return GradeModel(fitted["weights"], fitted["ceilings"], fitted["scale"])
