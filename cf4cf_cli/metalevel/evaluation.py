"""A study's whole evaluation: what is judged, as jobs that can run anywhere."""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cf4cf_cli.metalevel.explanation import explanation_jobs
from cf4cf_cli.metalevel.holdout import cross_validate
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.results import Job, Results
from cf4cf_cli.metalevel.settings import BASELINES, EvaluateSettings, MetaSettings, SelectorEntry
from cf4cf_cli.metalevel.sweeps import sweep
from cf4cf_cli.metalevel.tables import StudyTables
from cf4cf_cli.metalevel.tabulation import Tabulator

# Raise it whenever a change to a selector or a measure alters the results, so that stored ones are redone.
REVISION = 2

Map = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]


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
    jobs += explanation_jobs([tabulator.study for tabulator in tabulators], evaluate, seed, results)
    outcomes = map(operator.call, [work for work, _ in jobs])
    for (_, record), outcome in zip(jobs, outcomes, strict=True):
        record(outcome)
    for tabulator in tabulators:
        tabulator.compare_selectors()
    return results.tables()


def _with_baselines(meta: MetaSettings, study: Knowledge) -> list[SelectorEntry]:
    """No figure means much without the two baselines beside it, so they are judged wherever they can be."""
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
        if "trials" in entry.candidates()[0].needs:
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
