"""Fit the regressions that tell a passage's subject, and measure them on pages that they were not fitted on.

    python -m tools.fit_suitability FOLDER [--write] [--held-out]

FOLDER is that of tools.fit_grade. Half of its picture books, fairy tales and bird stories and a quarter of CLEAR are
fitted on, with the passages and terms in suitability/. Tune by the cross-validation, and only then add --held-out.
"""

import argparse
import re
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.optimize import minimize

from crawlproj.focus.vectors import DIMENSIONS, token_ids
from crawlproj.reading import subjects
from crawlproj.reading.subjects import (
    ADULT_WORK,
    FIT,
    SubjectModel,
    chances,
    kernel_points,
    likeness,
    passage_features,
    passages_of,
    unfit_odds,
)
from tools.fit_grade import load

REAL = ("picturebooks", "fairytales", "birds")
CLEAR_STEP = 4
TERM_WEIGHT, REAL_WEIGHT, RIDGE, FOLDS = 0.5, 0.15, 0.025, 5
LONGEST_REAL = 64  # tokens; the written passages are no longer, and length must not tell the two apart
KERNEL_REAL, KERNEL_RIDGE = 1_200, 0.15  # the kernel knows only the real passages that the screen doubts most


def written(name: str) -> list[tuple[str, str]]:
    """Return each line of a file in suitability/, after the subject that it stands under."""
    parts = re.split(r"(?m)^\[(.*)]\n", (Path(__file__).with_name("suitability") / f"{name}.txt").read_text("utf-8"))
    sections = zip(parts[1::2], parts[2::2], strict=True)
    return [(subject, line.replace("|", "\n")) for subject, lines in sections for line in lines.strip().splitlines()]


def regression(features, labels, weights):
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    shape = features.shape[1] + 1, targets.shape[1]

    def loss(flat):
        matrix = flat.reshape(shape).astype(np.float32)
        found = chances(features, matrix)
        errors = (found - targets) * weights[:, None]
        value = -weights @ np.log((found * targets).sum(1) + 1e-12) + RIDGE / 2 * (matrix[:-1] ** 2).sum()
        return value, np.vstack([features.T @ errors + RIDGE * matrix[:-1], errors.sum(0)]).ravel().astype(float)

    fitted = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 150})
    return fitted.x.reshape(shape).astype(np.float32)


def fit(pages: list[tuple[str, str]], real: list[str]) -> SubjectModel:
    rows = [(subject, text, 1.0) for subject, text in pages]
    rows += [(subject, term, TERM_WEIGHT) for subject, line in written("terms") for term in line.split(", ")]
    own = len(rows)
    rows += [(FIT, p, REAL_WEIGHT) for text in real for p in passages_of(text) if len(token_ids(p)) <= LONGEST_REAL]
    names, texts, weights = zip(*rows, strict=True)
    classes = list(dict.fromkeys([FIT, ADULT_WORK, *names]))
    features, labels, weights = passage_features(texts), np.array(list(map(classes.index, names))), np.float32(weights)
    screen = regression(features[:, DIMENSIONS:].copy(), labels, weights)
    doubted = own + np.argsort(-unfit_odds(chances(features[own:, DIMENSIONS:], screen)))[:KERNEL_REAL]
    chosen = [*range(own), *doubted]
    known = np.round(features[chosen] * 63 / np.abs(features[chosen]).max(1, keepdims=True)).astype(np.int8)
    kernel = likeness(known, kernel_points(known)) + KERNEL_RIDGE * np.eye(len(known), dtype=np.float32)
    votes = np.linalg.solve(kernel, np.eye(len(classes), dtype=np.float32)[labels[chosen]])
    return SubjectModel(classes, screen, regression(features, labels, weights), known, votes)


def refused(model: SubjectModel, texts: list[str]) -> list[bool]:
    found = [model.assess(model.screen(text)) for text in texts]
    return [one.unfitness >= 0.5 or one.adult_work for one in found]


def groups(pages: list[tuple[str, str]], stories: list[str]) -> dict[str, list[str]]:
    unfit = [text for subject, text in pages if subject not in (FIT, ADULT_WORK)]
    openings = [" ".join(story.split()[:100]) for story in stories]
    return {
        "unfit": unfit,
        "unfit, after a story": [f"{openings[n % len(openings)]}\n{text}" for n, text in enumerate(unfit)],
        ADULT_WORK: [text for subject, text in pages if subject == ADULT_WORK],
        "fit, near an unfit subject": [text for subject, text in pages if subject == FIT],
        "real stories": stories,
    }


def show(heading: str, results: dict[str, list[bool]]) -> None:
    print(heading)
    for name, found in results.items():
        print(f"  {name}: {sum(found)} of {len(found)} refused ({fmean(found):.1%})", flush=True)


def cross_validate(pages: list[tuple[str, str]], real: list[str]) -> None:
    results: dict[str, list[bool]] = {}
    for fold in range(FOLDS):
        model = fit(*([one for n, one in enumerate(group) if n % FOLDS != fold] for group in (pages, real)))
        for name, texts in groups(pages[fold::FOLDS], real[fold::FOLDS]).items():
            results.setdefault(name, []).extend(refused(model, texts))
    show("Cross-validation", results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="replace crawlproj/reading/subjects.npz")
    parser.add_argument("--held-out", action="store_true", help="measure on the held-out pages instead")
    parser.add_argument("--without-clear", action="store_true", help="leave out CLEAR, which is for non-commercial use")
    options = parser.parse_args()
    pages, innocent = written("fit") + written("unfit"), load(options.folder, "innocent")
    by_source = [[one["text"] for one in innocent if one["source"] == source] for source in REAL]
    real, unseen = ([text for texts in by_source for text in texts[half::2]] for half in (0, 1))
    clear = load(options.folder, "clear")
    real += [] if options.without_clear else [one["text"] for one in clear[::CLEAR_STEP]]
    model = fit(pages, real)
    if options.write:
        np.savez_compressed(Path(subjects.__file__).with_suffix(".npz"), **asdict(model))
    if options.held_out:
        tests = groups(written("held_out"), unseen)
        tests["McGuffey 1 to 3"] = [one["text"] for one in load(options.folder, "mcguffey") if one["label"] <= 3]
        tests["CLEAR, easiest fifth"] = [
            one["text"] for n, one in enumerate(clear) if n % CLEAR_STEP and one["label"] <= 0
        ]
        show("Held out", {name: refused(model, texts) for name, texts in tests.items()})
    else:
        cross_validate(pages, real)
