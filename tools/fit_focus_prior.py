"""Fit the network with which the `evidence` method starts, and write it to crawlproj/focus/prior.npz.

    python -m tools.fit_focus_prior ENCYCLOPEDIA_FOLDER [--rounds N]

In each round it crawls for the fitting topics with the present network, and notes a shortlist of leads at a dozen
points. It then fits a conditional logit to all the shortlists so far: which lead should have been chosen? One that is
not wanted earns something for linking to pages that are. The encyclopedia's own topics and the campuses of
benchmarks/focus.py play no part.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from benchmarks.focus_webs import Task, Web, campus_tasks, encyclopedia, fitting_tasks, parse
from crawlproj.focus import prior
from crawlproj.focus.evidence import FEATURES, Evidence
from crawlproj.focus.learning import logistic
from crawlproj.focus.prior import MOST_DEVIATIONS, Prior, fitted_prior
from crawlproj.focus.simulation import SimulatedCrawl
from crawlproj.focus.vectors import Floats

BEST, OTHERS, SHORTLISTS = 72, 24, 12  # a shortlist has the best leads, and some of the rest at random
LINKING_REWARD, MOST_LINKING = 0.08, 12  # for each wanted page that only this lead would show, up to so many
GIVEN = ["description examples"] * 4 + ["description examples urls"] * 2 + ["examples urls", "examples", "description"]
UNREAD_SHARE = 0.1  # of crawls without the sentence model, as for children or in another script
CAMPUS_WEIGHT = 3  # they give fewer shortlists than the encyclopedia
UNITS, STEPS, BATCH, RATE, DECAY = 24, 4_000, 32, 0.004, 0.012
CALIBRATION = 0.5  # weight of a plain logistic loss, which keeps scores from different moments of a crawl comparable

type Shortlist = tuple[Floats, Floats]  # a row of features for each lead, and its reward; -1 pads a short one


class Unread(Evidence):
    reads_names = False


def varied_tasks(folder: Path, web: Web, number: int) -> list[Task]:
    rng = random.Random(number)
    tasks = [task for seed in range(3) for task in fitting_tasks(folder, web, 100 + 3 * number + seed)]
    tasks += campus_tasks(range(100 + 8 * number, 108 + 8 * number))
    return [replace(task, given=rng.choice(GIVEN)) for task in tasks]


def shortlists(task: Task, rng: random.Random) -> Iterator[Shortlist]:
    topic = task.topic()
    method = (Unread if rng.random() < UNREAD_SHARE else Evidence)(topic)
    simulation = SimulatedCrawl(method, task.seeds)
    for number, _ in enumerate(task.crawl(simulation, topic)):
        if number % max(len(task.wanted) // SHORTLISTS, 1):
            continue
        leads = simulation.ranker.best(len(simulation.ranker))
        leads = [lead for lead in leads if lead.url in task.web and lead.url not in task.examples]
        leads[BEST:] = rng.sample(leads[BEST:], min(len(leads[BEST:]), OTHERS))
        unseen = task.wanted - simulation.depths.keys()
        rewards = [
            (lead.url in task.wanted) + LINKING_REWARD * min(len(unseen & task.web[lead.url][1].keys()), MOST_LINKING)
            for lead in leads
        ]
        if any(rewards):
            padding = 0, BEST + OTHERS - len(leads)
            rows = np.pad(method.features(leads)[1], (padding, (0, 0)), "edge")
            yield rows.astype(np.float32), np.pad(np.float32(rewards), padding, constant_values=-1)


def fit(cases: list[Shortlist]) -> Prior:
    """Descend by Adam, and return the mean of the weights over the second half of the steps."""
    features, rewards = map(np.array, zip(*cases, strict=True))
    centres, deviations = features.mean((0, 1)), features.std((0, 1)) + 1e-3
    rng, count = np.random.default_rng(0), len(FEATURES)
    hidden = _tied(rng.normal(0, 0.05, (count + 1, UNITS)).astype(np.float32))
    model = Prior(list(FEATURES), centres, deviations, hidden, np.zeros(count + UNITS + 1, np.float32))
    parts = model.hidden, model.weights
    slopes, squares, means = ([np.zeros_like(part) for part in parts] for _ in range(3))
    for step in range(STEPS):
        batch = rng.integers(len(features), size=BATCH)
        found = _gradients(model, features[batch].reshape(-1, count), rewards[batch])
        for part, gradient, slope, square, mean in zip(parts, found, slopes, squares, means, strict=True):
            decayed = _tied(gradient + DECAY * part)
            slope += 0.1 * (decayed - slope)
            square += max(0.01, 1 / (step + 1)) * (decayed**2 - square)
            part[:] -= RATE * slope / (np.sqrt(square) + 1e-8)
            mean += (part - mean) / max(step - STEPS // 2, 1)
    return replace(model, hidden=means[0], weights=means[1])


def _gradients(model: Prior, rows: Floats, rewards: Floats) -> tuple[Floats, Floats]:
    regressors, count, real = model.regressors(rows), len(FEATURES), rewards >= 0
    odds, rewards = (regressors @ model.weights).reshape(rewards.shape), rewards * real
    chances, totals = np.exp(odds - odds.max(1, keepdims=True)) * real, rewards.sum(1, keepdims=True)
    errors = (chances / chances.sum(1, keepdims=True) - rewards / totals) * np.minimum(totals, 3) / 3
    errors += CALIBRATION * (logistic(odds) - np.minimum(rewards, 1)) * real / rewards.shape[1]
    errors = errors.ravel() / len(rewards)
    back = np.outer(errors, model.weights[count:-1]) * (1 - regressors[:, count:-1] ** 2)
    inputs = np.clip(regressors[:, :count], -MOST_DEVIATIONS, MOST_DEVIATIONS)
    return np.vstack([inputs.T @ back, back.sum(0)]), errors @ regressors


def _tied(rows: Floats) -> Floats:
    """On the encyclopedia a URL and its anchors say the same. Other webs may offer only one, so they weigh alike."""
    of_anchors = [number for number, name in enumerate(FEATURES) if name.startswith("anchors")]
    of_url = [FEATURES.index(FEATURES[number].replace("anchors", "URL")) for number in of_anchors]
    rows[of_anchors] = rows[of_url] = (rows[of_anchors] + rows[of_url]) / 2
    return rows


def write(model: Prior) -> None:
    np.savez_compressed(Path(prior.__file__).with_name(prior.FILE), **asdict(model))
    fitted_prior.cache_clear()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    web, chance, cases = parse(encyclopedia(options.folder)), random.Random(0), []
    for number in range(options.rounds):
        for task in varied_tasks(options.folder, web, number):
            cases += list(shortlists(task, chance)) * (1 if task.web is web else CAMPUS_WEIGHT)
        write(fit(cases))
