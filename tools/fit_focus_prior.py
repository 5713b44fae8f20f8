"""Fit the weights with which the `evidence` method starts, and write them to crawlproj/focus/prior.py.

    python -m tools.fit_focus_prior ENCYCLOPEDIA_FOLDER

It crawls for each fitting topic with the present weights, notes the best leads at a dozen moments, and fits a
conditional logit: which of them should have been chosen? A lead that is not wanted earns a little for linking to
pages that are. The encyclopedia's own topics and the campuses of benchmarks/focus.py play no part.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.focus_webs import Task, campus_tasks, encyclopedia, fitting_tasks, parse
from crawlproj.focus import prior
from crawlproj.focus.evidence import FACTORS, MEASURES, PAIRS, Evidence, factors
from crawlproj.focus.trial import Trial

SHORTLIST, MOMENTS, DETOUR, RIDGE = 150, 12, 0.5, 20
HEAD = '''"""What `evidence` believes before it has learnt anything. benchmarks/focus_fit.py writes this file."""

# For each factor: its weight in log odds, its mean among the leads that get chosen, and its standard deviation.
PRIOR = {
'''


def moments(task: Task):
    """Yield the measures of the best leads, best first, and the worth of each."""
    topic = task.topic()
    method, fetched = Evidence(topic), set(task.examples)
    trial = Trial(method, task.seeds)
    for number, url in enumerate(task.crawl(trial, topic)):
        fetched.add(url)
        if number % max(len(task.wanted) // MOMENTS, 1) == 0:
            leads = [lead for lead in trial.ranker.best(SHORTLIST + len(task.examples)) if lead.url not in fetched]
            unseen = task.wanted - trial.depths.keys()
            worth = [
                (lead.url in task.wanted) + DETOUR * min(len(unseen & task.web[lead.url][1].keys()) / 6, 1)
                for lead in leads[:SHORTLIST]
            ]
            if len(worth) == SHORTLIST and any(worth):
                yield method.measure(leads[:SHORTLIST])[1], worth


def fit(measures, worth):
    """Return each measure's weight, centre and spread, by Newton's method."""
    centres = measures[:, :3].mean((0, 1))
    measures = factors(measures - centres, measures.std((0, 1)))
    spreads, stakes = measures.std((0, 1)), np.minimum(worth.sum(1, keepdims=True), 3) / 3
    rows, shares = (measures - measures.mean(1, keepdims=True)) / spreads, worth / worth.sum(1, keepdims=True)
    flat, weights = rows.reshape(-1, len(spreads)), np.zeros(len(spreads))
    penalty = RIDGE * np.eye(len(weights))
    # On the encyclopedia a URL and its anchors say the same. Other webs may offer only one, so they weigh alike.
    for number, name in enumerate(MEASURES):
        if name.startswith("anchors"):
            pair = [number, MEASURES.index(name.replace("anchors", "URL"))]
            penalty[np.ix_(pair, pair)] += 1e5 * np.array([[1, -1], [-1, 1]])
    for step in (0.6, 0.6, 1, 1, 1, 1, 1):
        chances = np.exp(rows @ weights)
        chances /= chances.sum(1, keepdims=True)
        means = np.einsum("ij,ijk->ik", chances, rows)
        curvature = (flat.T * (chances * stakes).ravel()) @ flat - means.T @ (means * stakes)
        slope = flat.T @ ((shares - chances) * stakes).ravel() - penalty @ weights
        weights += step * np.linalg.solve(curvature + penalty, slope)
    return np.column_stack([weights / spreads, np.pad(centres, (0, len(PAIRS))), spreads])


def write(fitted) -> None:
    lines = [f'    "{name}": {tuple(row)},\n' for name, row in zip(FACTORS, fitted.round(3).tolist(), strict=True)]
    Path(prior.__file__).write_text(f"{HEAD}{''.join(lines)}}}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    web = parse(encyclopedia(folder))
    tasks = [task for seed in range(2) for task in fitting_tasks(folder, web, seed)] + campus_tasks(range(100, 104))
    write(fit(*map(np.array, zip(*(moment for task in tasks for moment in moments(task)), strict=True))))
