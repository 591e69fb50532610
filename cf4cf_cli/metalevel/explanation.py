"""The 2016 paper's part of an evaluation: its jobs, and their rows in the result tables."""

from collections import defaultdict
from functools import partial

import numpy as np

from cf4cf_cli.metalevel import classification, metaknowledge
from cf4cf_cli.metalevel.classification import LEAST_DATASETS, THRESHOLDS, Guesses, class_labels, winners
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.learners import LEARNERS
from cf4cf_cli.metalevel.results import Job, Results
from cf4cf_cli.metalevel.settings import EvaluateSettings


def explanation_jobs(
    studies: list[Knowledge], settings: EvaluateSettings, seed: int, results: Results
) -> list[Job]:
    """Adds RELIEF and the rules at once, as they are cheap, and gives the jobs of classification."""
    by_datasets: dict[tuple[str, ...], list[Knowledge]] = defaultdict(list)
    for study in studies:
        if not study.has_metafeatures or len(study) < LEAST_DATASETS:
            if settings.classification:
                note = f"no classification, as it takes {LEAST_DATASETS} datasets with metafeatures"
                results.note(note, study.metric)
            continue
        weights = metaknowledge.relief(study.metafeatures, class_labels(winners(study.utilities)))
        _add_importance(results, study, "relief", weights)
        for rule in metaknowledge.rules(study, seed):
            results.add("rules", metric=study.metric, **rule._asdict())
        if settings.classification:
            by_datasets[tuple(study.datasets)].append(study)
    return [job for group in by_datasets.values() for job in _classification_jobs(group, seed, results)]


def _classification_jobs(studies: list[Knowledge], seed: int, results: Results) -> list[Job]:
    """A job for each held-out dataset, with all metrics in it, so that they share what they can."""
    targets = [winners(study.utilities) for study in studies]
    work = partial(classification.guess_held_out, studies[0].metafeatures, targets, seed=seed)
    gathered: list[Guesses] = []

    def record(guesses: Guesses) -> None:
        gathered.append(guesses)
        if len(gathered) == len(studies[0]):
            _add_classification(results, studies, gathered)

    return [(partial(work, row), record) for row in range(len(studies[0]))]


def _add_classification(results: Results, studies: list[Knowledge], gathered: list[Guesses]) -> None:
    kept = np.mean([guesses.features for guesses in gathered], axis=0)
    for target, study in enumerate(studies):
        accuracy = classification.accuracies(study, np.array([each.algorithms[target] for each in gathered]))
        is_best = classification.best_learners(accuracy)
        for row, learner in enumerate(LEARNERS):
            results.add(
                "classification",
                metric=study.metric,
                learner=learner,
                threshold=THRESHOLDS,
                features=kept.sum(axis=1),
                accuracy=accuracy[row],
                is_best=is_best[row],
            )
        if is_best.any():
            # All learners at a threshold are given the same features, so the best ones share this frequency.
            _add_importance(results, study, "frequency", kept.mean(axis=0))


def _add_importance(results: Results, study: Knowledge, method: str, values: np.ndarray) -> None:
    order = np.argsort(-values, kind="stable")
    features = np.array(study.features)[order]
    results.add("importance", metric=study.metric, method=method, feature=features, value=values[order])
