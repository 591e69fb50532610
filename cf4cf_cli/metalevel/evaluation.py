"""A study's whole evaluation, as jobs that can run anywhere."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cf4cf_cli.metalevel import classification, metaknowledge
from cf4cf_cli.metalevel.classification import (
    LEARNERS,
    MIN_DATASETS,
    THRESHOLDS,
    HeldOutPredictions,
    class_labels,
    winners,
)
from cf4cf_cli.metalevel.holdout import cross_validate
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.results import Results, SweepPoint, Tabulator
from cf4cf_cli.metalevel.settings import BASELINES, EvaluateSettings, MetaSettings, SelectorEntry
from cf4cf_cli.metalevel.tables import StudyTables

# Raise it whenever a change to a selector or a measure alters the results, so that stored ones are redone.
REVISION = 3

# Picklable work that depends on nothing else, and what takes its result in the calling process.
Job = tuple[Callable[[], Any], Callable[[Any], None]]
Map = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]

MAX_SWEEP_POINTS = 9  # enough for every value in the papers' studies, and for a curve in larger ones


def evaluate_study(
    tables: StudyTables, meta: MetaSettings, evaluate: EvaluateSettings, seed: int, map: Map = map
) -> dict[str, pd.DataFrame]:
    """Every table of `results.LAYOUTS`, by name. What cannot be judged is named in the table `notes`.

    `map` is called once, with a picklable function and list, and must give the results in order.
    """
    results = Results()
    if not tables.metrics:
        results.note("nothing was judged, as no run has a result")
    jobs: list[Job] = []
    tabulators = []
    without_results = set(tables.datasets["dataset"]) - set(tables.baselevel["dataset"])
    for metric in tables.metrics:
        everything = tables.knowledge(metric)
        study = everything.comparable()
        if left_out := sorted((without_results | set(everything.datasets)) - set(study.datasets)):
            results.note(f"fewer than two algorithms have a result on {', '.join(left_out)}", metric)
        if len(everything):
            Tabulator(study if len(study) else everything, evaluate, seed, results).compare_algorithms()
        if len(study):
            tabulators.append(tabulator := Tabulator(study, evaluate, seed, results))
            jobs += _selector_jobs(tabulator, _with_baselines(meta, study))
    jobs += _metafeature_jobs([tabulator.study for tabulator in tabulators], evaluate, seed, results)
    outcomes = map(operator.call, [work for work, _ in jobs])
    for (_, record), outcome in zip(jobs, outcomes, strict=True):
        record(outcome)
    for tabulator in tabulators:
        tabulator.compare_selectors()
    return results.tables()


def _with_baselines(meta: MetaSettings, study: Knowledge) -> list[SelectorEntry]:
    """The configured selectors and, wherever they can work, the two baselines that they are compared with."""
    named = {name for entry in meta.selectors for name in (entry.name, entry.use)}
    missing = [SelectorEntry.model_validate(name) for name in BASELINES if name not in named]
    return [*(entry for entry in missing if not entry.candidates()[0].obstacle(study)), *meta.selectors]


def _selector_jobs(tabulator: Tabulator, entries: list[SelectorEntry]) -> list[Job]:
    study, settings, results = tabulator.study, tabulator.settings, tabulator.results
    if study.ranks_only:
        results.note("only the ranks in these tables are used, so there is no regret or impact", study.metric)
    if len(study) == 1:
        results.note("selectors that learn were not judged, as there is only one dataset", study.metric)
    elif "family" in settings.holdout and len(set(study.families)) == 1:
        note = "selectors that learn were not judged on a held-out family, as there is only one family"
        results.note(note, study.metric, "family")
    if study.has_landmarkers and (lacking := study.datasets[np.isnan(study.landmarkers).all(axis=1)]).size:
        note = f"selectors had to do without landmarkers on {', '.join(lacking)}"
        results.note(note, study.metric)
    work = partial(cross_validate, study, holdouts=tabulator.holdouts, seed=tabulator.seed)
    jobs: list[Job] = []
    to_sweep = settings.sweeps
    for entry in entries:
        if obstacle := entry.candidates()[0].obstacle(study):
            results.note(f"not judged, as {obstacle}", study.metric, selector=entry.name)
            continue
        if "trials" in entry.candidates()[0].needs and not all(map(study.windows, range(len(study)))):
            note = (
                "judged only on the folds that its trials did not use, a noisier truth than the others have"
            )
            results.note(note, study.metric, selector=entry.name)
        jobs.append((partial(work, entry), partial(tabulator.add_selector, entry)))
        if to_sweep and entry.use == "cf4cf":
            to_sweep = False
            for point, variant in sweep(entry, len(study.algorithms)).items():
                jobs.append((partial(work, variant), partial(tabulator.add_sweep, entry, point)))
    return jobs


def sweep(entry: SelectorEntry, algorithms: int) -> dict[SweepPoint, SelectorEntry]:
    """Variants of CF4CF for Figures 2 and 3 of its paper: N_ratings from 1 to M, and N_SL to M − 1."""
    own_positions = entry.candidates()[0].model_dump()["positions"]
    points = [SweepPoint("n_ratings", own_positions, setting) for setting in _evenly_spaced(algorithms)]
    points += [
        SweepPoint("n_sl", kind, setting)
        for kind in ("drawn", "full")
        for setting in _evenly_spaced(algorithms - 1)
    ]
    variants = {}
    for point in points:
        fixed = {point.parameter: point.setting, "positions": point.positions}
        tune = {name: values for name, values in entry.tune.items() if name not in fixed}
        variants[point] = entry.model_copy(update={"params": entry.params | fixed, "tune": tune})
    return variants


def _evenly_spaced(highest: int) -> list[int]:
    return np.unique(np.linspace(1, highest, MAX_SWEEP_POINTS).round().astype(int)).tolist()


def _metafeature_jobs(
    studies: list[Knowledge], settings: EvaluateSettings, seed: int, results: Results
) -> list[Job]:
    """The 2016 paper's jobs of classification. RELIEF and the rules are cheap, so they are added at once."""
    by_datasets: dict[tuple[str, ...], list[Knowledge]] = defaultdict(list)
    for study in studies:
        if not study.has_metafeatures or len(study) < MIN_DATASETS:
            if settings.classification:
                note = f"no classification, as it takes {MIN_DATASETS} datasets with metafeatures"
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
    work = partial(classification.predict_held_out, studies[0].metafeatures, targets, seed=seed)
    gathered: list[HeldOutPredictions] = []

    def record(predictions: HeldOutPredictions) -> None:
        gathered.append(predictions)
        if len(gathered) == len(studies[0]):
            _add_classification(results, studies, gathered)

    return [(partial(work, row), record) for row in range(len(studies[0]))]


def _add_classification(
    results: Results, studies: list[Knowledge], gathered: list[HeldOutPredictions]
) -> None:
    kept = np.mean([predictions.features for predictions in gathered], axis=0)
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
