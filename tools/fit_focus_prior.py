"""Fit the weights with which the `evidence` method starts, and write them to crawlproj/focus/prior.py.

    python -m tools.fit_focus_prior ENCYCLOPEDIA_FOLDER

It crawls for each fitting topic with the present weights, notes the best leads at a dozen points, and fits a
conditional logit: which of them should have been chosen? A lead that is not wanted earns a little for linking to
pages that are. The encyclopedia's own topics and the campuses of benchmarks/focus.py play no part.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.focus_webs import Task, campus_tasks, encyclopedia, fitting_tasks, parse
from crawlproj.focus import prior
from crawlproj.focus.evidence import FEATURES, INTERACTIONS, REGRESSORS, Evidence, regressors
from crawlproj.focus.simulation import SimulatedCrawl

SHORTLIST_LENGTH, SHORTLISTS, LINKING_REWARD, RIDGE = 150, 12, 0.5, 20
UNFITTED = {"URL: like the examples'": (2.5, 0.0, 0.2)}  # the examples that are fitted on have no URLs
HEAD = '''"""The weights with which the `evidence` method starts. tools/fit_focus_prior.py writes this file."""

# For each regressor: its weight in log odds, its mean among the leads that get chosen, and its standard deviation.
PRIOR = {
'''


def shortlists(task: Task):
    """Yield the features of the best leads, best first, and the reward for choosing each."""
    topic = task.topic()
    method, fetched = Evidence(topic), set(task.examples)
    simulation = SimulatedCrawl(method, task.seeds)
    for number, url in enumerate(task.crawl(simulation, topic)):
        fetched.add(url)
        if number % max(len(task.wanted) // SHORTLISTS, 1) == 0:
            leads = [
                lead
                for lead in simulation.ranker.best(SHORTLIST_LENGTH + len(task.examples))
                if lead.url not in fetched
            ]
            unseen = task.wanted - simulation.depths.keys()
            rewards = [
                (lead.url in task.wanted) + LINKING_REWARD * min(len(unseen & task.web[lead.url][1].keys()) / 6, 1)
                for lead in leads[:SHORTLIST_LENGTH]
            ]
            if len(rewards) == SHORTLIST_LENGTH and any(rewards):
                yield method.features(leads[:SHORTLIST_LENGTH])[1], rewards


def fit(features, rewards):
    """Return each regressor's weight, mean and standard deviation, by Newton's method."""
    centres = features[:, :3].mean((0, 1))
    features = regressors(features - centres, features.std((0, 1)))
    deviations, case_weights = features.std((0, 1)) + 1e-9, np.minimum(rewards.sum(1, keepdims=True), 3) / 3
    rows, shares = (features - features.mean(1, keepdims=True)) / deviations, rewards / rewards.sum(1, keepdims=True)
    flat, weights = rows.reshape(-1, len(deviations)), np.zeros(len(deviations))
    penalty = RIDGE * np.eye(len(weights))
    # On the encyclopedia a URL and its anchors say the same. Other webs may offer only one, so they weigh alike.
    for number, name in enumerate(FEATURES):
        if name.startswith("anchors"):
            pair = [number, FEATURES.index(name.replace("anchors", "URL"))]
            penalty[np.ix_(pair, pair)] += 1e5 * np.array([[1, -1], [-1, 1]])
    for step in (0.6, 0.6, 1, 1, 1, 1, 1):
        chances = np.exp(rows @ weights)
        chances /= chances.sum(1, keepdims=True)
        means = np.einsum("ij,ijk->ik", chances, rows)
        curvature = (flat.T * (chances * case_weights).ravel()) @ flat - means.T @ (means * case_weights)
        slope = flat.T @ ((shares - chances) * case_weights).ravel() - penalty @ weights
        weights += step * np.linalg.solve(curvature + penalty, slope)
    return np.column_stack([weights / deviations, np.pad(centres, (0, len(INTERACTIONS))), deviations])


def write(fitted) -> None:
    rows = dict(zip(REGRESSORS, map(tuple, fitted.round(3).tolist()), strict=True)) | UNFITTED
    lines = [f'    "{name}": {row},\n' for name, row in rows.items()]
    Path(prior.__file__).write_text(f"{HEAD}{''.join(lines)}}}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    web = parse(encyclopedia(folder))
    tasks = [task for seed in range(2) for task in fitting_tasks(folder, web, seed)] + 2 * campus_tasks(range(100, 102))
    write(fit(*map(np.array, zip(*(shortlist for task in tasks for shortlist in shortlists(task)), strict=True))))
