"""Fit the model behind `grade`, and test it on text that it was not fitted on.

    python -m tools.fit_grade FOLDER [--without clear] [--write]

FOLDER holds clear, mcguffey, onestop and innocent, each a .jsonl.gz of objects with `text` and `label`, and in
`innocent` a `source`. docs/kids.md says where they come from.
"""

import argparse
import gzip
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import lsq_linear
from scipy.stats import spearmanr

import crawlproj.reading
from crawlproj.reading.features import features
from crawlproj.reading.formulas import apply_formulas, harris_jacobson_grade
from crawlproj.reading.grade import GradeModel
from crawlproj.reading.passage import read_passage
from crawlproj.reading.verdicts import HIGHEST_GRADE, cut_off

FOLDS = 5
RIDGE = 0.08
SHARES = {"clear": 0.58, "mcguffey": 0.2, "onestop": 0.08, "picturebooks": 0.14}  # of the loss
BETWEEN = 0.15  # weight of the differences between corpora, whose levels are less sure than the order within each
READER_GRADES = {1: 1, 2: 2.5, 3: 4, 4: 6.5, 5: 8.5}  # each of McGuffey's readers served for a year or two
COLLEGE = 13
# Whatever a corpus suggests, longer sentences and rarer or longer words never make a text easier.
UNLIMITED = ("unfamiliar", "rarity", "poly", "long", "length", "abstract", "learned")
NEVER_EASIER = (*UNLIMITED, "rare", "comma", "semicolon")
CREDITS = {
    "clear": "CLEAR corpus, CommonLit (Crossley and others), rated by teachers; CC BY-NC-SA 4.0",
    "mcguffey": "McGuffey's Eclectic Readers 1 to 5, Project Gutenberg; public domain",
    "onestop": "OneStopEnglish, Vajjala and Lučić, written at three levels by teachers; CC BY-SA 4.0",
    "picturebooks": "African Storybook and Pratham Books; Creative Commons",
    "anatomy": "OpenStax anatomy textbook, for one point of the scale; CC BY",
}


def load(folder, name):
    with gzip.open(folder / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@dataclass
class Corpus:
    rows: list  # the features of each text
    grades: np.ndarray

    def part(self, chosen):
        return Corpus([row for row, wanted in zip(self.rows, chosen, strict=True) if wanted], self.grades[chosen])

    @property
    def table(self):
        return np.array([list(row.values()) for row in self.rows])


def read_corpora(folder):
    """Return each corpus with its labels turned into rough grades."""
    innocent = load(folder, "innocent")

    def corpus(samples, grade):
        passages = [(read_passage(sample["text"]), sample["label"]) for sample in samples]
        passages = [(passage, label) for passage, label in passages if len(passage.words) >= 20]
        return Corpus([features(passage) for passage, _ in passages], np.array([grade(*pair) for pair in passages]))

    def by_formula(passage, _):
        """Picture books have no labels. The formulas order them, and put the first readers a grade too high."""
        scores = apply_formulas(passage)
        return (scores.fry + harris_jacobson_grade(scores.harris_jacobson)) / 2 - 1

    return {
        "clear": corpus(load(folder, "clear"), lambda _, label: 5.8 + 2.2 * label),  # its texts are for grades 3 to 12
        "mcguffey": corpus(load(folder, "mcguffey"), lambda _, label: READER_GRADES[label]),
        "onestop": corpus(load(folder, "onestop"), lambda _, label: 7 + 1.5 * label),
        "picturebooks": corpus([s for s in innocent if s["source"] == "picturebooks"], by_formula),
        "anatomy": corpus([s for s in innocent if s["source"] == "anatomy"], lambda *_: COLLEGE),
    }


def fit_weights(corpora, shares):
    """Ridge regression with bounds on signs, in which each corpus may keep much of its own mean."""
    names, whole = list(corpora["mcguffey"].rows[0]), sum(shares.values())
    free = np.array([any(part in name for part in UNLIMITED) for name in names])
    ceilings = np.where(free, np.inf, np.quantile(np.vstack([corpora[name].table for name in shares]), 0.98, axis=0))
    tables = {
        name: np.column_stack([np.minimum(corpora[name].table, ceilings), corpora[name].grades]) for name in shares
    }
    centre = sum(shares[name] / whole * table.mean(0) for name, table in tables.items())
    rows = np.vstack(
        [
            (table - table.mean(0) + BETWEEN**0.5 * (table.mean(0) - centre))
            * (shares[name] / whole / len(table)) ** 0.5
            for name, table in tables.items()
        ]
    )
    spread = np.linalg.norm(rows[:, :-1], axis=0)
    design = np.vstack([rows[:, :-1] / spread, RIDGE**0.5 * np.eye(len(names))])
    lowest = [0 if any(part in name for part in NEVER_EASIER) else -np.inf for name in names]
    solved = lsq_linear(design, np.append(rows[:, -1], np.zeros(len(names))), (lowest, np.inf), "bvls").x / spread
    weights = {name: float(f"{weight:.4g}") for name, weight in zip(names, solved, strict=True) if abs(weight) > 1e-9}
    limits = {
        name: round(top, 4) for name, top in zip(names, ceilings, strict=True) if name in weights and top < np.inf
    }
    return GradeModel(weights, limits, [])


def fit(corpora, shares):
    """Fit the weights, then give the middle text of each school reader and of a college textbook its own grade."""
    unscaled = fit_weights(corpora, shares)
    readers = corpora["mcguffey"]
    groups = {grade: readers.part(readers.grades == grade) for grade in READER_GRADES.values()}
    groups[COLLEGE] = corpora["anatomy"]
    scale = [(np.median([unscaled.weighted_sum(row) for row in group.rows]), grade) for grade, group in groups.items()]
    (low, low_grade), (high, high_grade) = scale[0], scale[-1]
    step = (high - low) / (high_grade - low_grade)
    scale = [(low - 2 * step * low_grade, 0), *scale, (high + step * (HIGHEST_GRADE - high_grade), HIGHEST_GRADE)]
    return replace(unscaled, scale=[(round(float(value), 3), grade) for value, grade in scale])


def held_out_grades(corpora, shares):
    """Return the grade of each text, from a model that was fitted without it."""
    rng = np.random.default_rng(0)
    folds = {name: rng.permutation(len(corpus.rows)) % FOLDS for name, corpus in corpora.items()}
    grades = {name: np.zeros(len(corpus.rows)) for name, corpus in corpora.items()}
    for fold in range(FOLDS):
        model = fit({name: corpus.part(folds[name] != fold) for name, corpus in corpora.items()}, shares)
        for name, corpus in corpora.items():
            grades[name][folds[name] == fold] = [model.grade(row) for row in corpus.part(folds[name] == fold).rows]
    return grades


def report(corpora, shares):
    grades = held_out_grades(corpora, shares)
    print("Rank correlation with the labels: on held-out folds, and with the whole corpus left out of the weights")
    for name in ("clear", "mcguffey", "onestop"):
        corpus = corpora[name]
        without_it = fit_weights(corpora, {k: v for k, v in shares.items() if k != name})
        unseen = spearmanr([without_it.weighted_sum(row) for row in corpus.rows], corpus.grades)[0]
        print(f"  {name:14}{spearmanr(grades[name], corpus.grades)[0]:.3f}  {unseen:.3f}")
    print("Held-out grades: lower quartile, median, upper quartile; share at grade 2 or below, and at 5 or below")
    for name, corpus in corpora.items():
        levels = np.unique(corpus.grades) if name in ("mcguffey", "onestop") else [None]
        for number, level in enumerate(levels, 1):
            some = grades[name] if level is None else grades[name][corpus.grades == level]
            quartiles = "".join(f"{value:6.1f}" for value in np.quantile(some, [0.25, 0.5, 0.75]))
            label = name if level is None else f"{name} {number}"
            print(f"  {label:14}{quartiles}{np.mean(some <= cut_off(2)):7.0%}{np.mean(some <= cut_off(5)):6.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--without", action="append", default=[], choices=["clear", "onestop"], help="leave it out")
    parser.add_argument("--write", action="store_true", help="replace crawlproj/reading/grade.json")
    options = parser.parse_args()
    corpora = read_corpora(options.folder)
    shares = {name: share for name, share in SHARES.items() if name not in options.without}
    report(corpora, shares)
    if options.write:
        model = fit(corpora, shares)
        credits = [credit for name, credit in CREDITS.items() if name not in options.without]
        fitted = {"fitted_on": credits, **asdict(model)}
        path = Path(crawlproj.reading.__file__).with_name("grade.json")
        path.write_text(json.dumps(fitted, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
