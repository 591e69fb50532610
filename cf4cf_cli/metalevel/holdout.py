"""Judging one selector on datasets that it was not fitted on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cf4cf_cli.hashing import derive_seed
from cf4cf_cli.metalevel.fitting import Fitted, Ranking, choose, fit
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.rankings import mean_of_known, measure_ranking
from cf4cf_cli.metalevel.settings import SelectorEntry


class Verdict(NamedTuple):
    """How a selector did on one held-out dataset."""

    dataset: str
    ranks: np.ndarray  # of its first draw
    measures: dict[str, float]  # means over its draws
    seconds: float  # NaN where times are not known
    share: float  # of the seconds that cross-validating every algorithm took


def labels(study: Knowledge, holdout: str) -> np.ndarray:
    """For each dataset, the name of what it is held out with."""
    return study.datasets if holdout == "dataset" else study.families


def cross_validate(
    study: Knowledge, entry: SelectorEntry, holdouts: Sequence[str], seed: int
) -> dict[str, list[Verdict]]:
    """For each kind of holdout, a verdict on every dataset that leaves something to learn from."""
    learns = entry.candidates()[0].learns
    verdicts: dict[tuple[int, ...], list[Verdict]] = {}  # a family of one needs no second fit
    results: dict[str, list[Verdict]] = {holdout: [] for holdout in holdouts}
    for holdout in holdouts:
        for rows in _groups(labels(study, holdout)):
            if learns and len(rows) == len(study):
                continue
            if rows not in verdicts:
                training = study.take(np.delete(np.arange(len(study)), rows))
                own_seed = derive_seed(seed, study.datasets[list(rows)].tolist())
                fitted = fit(choose(entry, training, own_seed), training, own_seed)
                verdicts[rows] = [_verdict(fitted, study, row) for row in rows]
            results[holdout] += verdicts[rows]
        results[holdout].sort(key=lambda verdict: verdict.dataset)
    return results


def _groups(names: np.ndarray) -> Iterator[tuple[int, ...]]:
    return (tuple(np.flatnonzero(names == name).tolist()) for name in np.unique(names))


def rotations(n_folds: int) -> list[tuple[list[int], list[int]]]:
    """The folds that trials may see, and the others, which judge. Each fold comes first once."""
    orders = (np.roll(np.arange(n_folds), -first).tolist() for first in range(n_folds))
    return [(order[: n_folds // 2], order[n_folds // 2 :]) for order in orders]


def _verdict(fitted: Fitted, study: Knowledge, row: int) -> Verdict:
    if "trials" not in fitted.selector.needs:
        return _measured(fitted.rank(study.evidence(row)), study.utilities[row], study, row)
    verdicts = []
    for seen, unseen in rotations(study.fold_scores.shape[2]):
        truth = study.sign * mean_of_known(study.fold_scores[row][:, unseen], axis=1)
        if not np.isnan(truth).all():
            verdicts.append(_measured(fitted.rank(study.replay(row, seen)), truth, study, row))
    first = verdicts[0]
    measures = mean_of_known(np.array([list(verdict.measures.values()) for verdict in verdicts]))
    seconds, share = np.mean([(verdict.seconds, verdict.share) for verdict in verdicts], axis=0)
    return first._replace(
        measures=dict(zip(first.measures, measures.tolist(), strict=True)), seconds=seconds, share=share
    )


def _measured(ranking: Ranking, truth: np.ndarray, study: Knowledge, row: int) -> Verdict:
    measures = measure_ranking(ranking.ranks, truth, study.sign, study.ranks_only)
    chances = ranking.landmarkers_run.mean(axis=0)
    measures["landmarkers_run"] = round(float(chances.sum()), 9)
    seconds = ranking.seconds + float(np.nansum(chances * study.landmarker_seconds[row]))
    everything = float(np.nansum(study.fold_seconds[row]))
    ran = (chances > 0) & ~np.isnan(study.landmarkers[row])
    if not everything or np.isnan(study.landmarker_seconds[row, ran]).any():
        seconds = everything = np.nan
    return Verdict(str(study.datasets[row]), ranking.ranks[0], measures, seconds, seconds / everything)
