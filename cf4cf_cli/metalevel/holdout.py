"""Cross-validation of one selector: it is scored on datasets that it was not fitted on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cf4cf_cli.hashing import derive_seed
from cf4cf_cli.metalevel.fitting import Fitted, Ranking, choose, fit
from cf4cf_cli.metalevel.knowledge import Evidence, Knowledge
from cf4cf_cli.metalevel.rankings import mean_of_known, measure_ranking
from cf4cf_cli.metalevel.settings import SelectorEntry


class HeldOutResult(NamedTuple):
    """How a selector did on one held-out dataset."""

    dataset: str
    ranks: np.ndarray  # of its first draw, in the first test case
    measures: dict[str, float]  # means over its draws and the test cases
    seconds: float  # NaN where times are not known
    share: float  # of the seconds that cross-validating every algorithm took


def cross_validate(
    study: Knowledge, entry: SelectorEntry, holdouts: Sequence[str], seed: int
) -> dict[str, list[HeldOutResult]]:
    """For each kind of holdout, a result on every dataset that leaves something to learn from."""
    learns = entry.candidates()[0].learns
    done: dict[tuple[int, ...], list[HeldOutResult]] = {}  # a family of one needs no second fit
    results: dict[str, list[HeldOutResult]] = {holdout: [] for holdout in holdouts}
    for holdout in holdouts:
        for rows in _groups(study.datasets if holdout == "dataset" else study.families):
            if learns and len(rows) == len(study):
                continue
            if rows not in done:
                training = study.take(np.delete(np.arange(len(study)), rows))
                own_seed = derive_seed(seed, study.datasets[list(rows)].tolist())
                fitted = fit(choose(entry, training, own_seed), training, own_seed)
                done[rows] = [_evaluate(fitted, study, row) for row in rows]
            results[holdout] += done[rows]
        results[holdout].sort(key=lambda result: result.dataset)
    return results


def _groups(names: np.ndarray) -> Iterator[tuple[int, ...]]:
    return (tuple(np.flatnonzero(names == name).tolist()) for name in np.unique(names))


def rotations(n_folds: int) -> list[tuple[list[int], list[int]]]:
    """The random folds that trials may see, and the others, which are the truth. Each comes first once."""
    orders = (np.roll(np.arange(n_folds), -first).tolist() for first in range(n_folds))
    return [(order[: n_folds // 2], order[n_folds // 2 :]) for order in orders]


def held_out_cases(study: Knowledge, row: int, runs_trials: bool) -> list[tuple[Evidence, np.ndarray]]:
    """What a selector may see of a held-out dataset, each time with the true utilities that score it.

    Under a split in time, each window but the first is the truth once, latest first. Trials and landmarkers
    then come from earlier windows alone. Random folds are exchangeable, so trials take them in rotation.
    """
    scores, windows = study.sign * study.fold_scores[row], study.windows(row)
    if len(windows) > 1:
        return [(study.before(row, window), scores[:, window]) for window in reversed(windows[1:])]
    if windows or not runs_trials:
        return [(study.evidence(row), study.utilities[row])]
    cases = [
        (study.replay(row, seen), mean_of_known(scores[:, unseen], axis=1))
        for seen, unseen in rotations(scores.shape[1])
    ]
    return [(evidence, truth) for evidence, truth in cases if not np.isnan(truth).all()]


def _evaluate(fitted: Fitted, study: Knowledge, row: int) -> HeldOutResult:
    cases = held_out_cases(study, row, "trials" in fitted.selector.needs)
    first, *others = results = [_score(fitted.rank(evidence), truth, study, row) for evidence, truth in cases]
    if not others:
        return first
    measures = mean_of_known(np.array([list(result.measures.values()) for result in results]))
    seconds, share = np.mean([(result.seconds, result.share) for result in results], axis=0)
    return first._replace(
        measures=dict(zip(first.measures, measures.tolist(), strict=True)), seconds=seconds, share=share
    )


def _score(ranking: Ranking, truth: np.ndarray, study: Knowledge, row: int) -> HeldOutResult:
    measures = measure_ranking(ranking.ranks, truth, study.sign, study.ranks_only)
    chances = ranking.landmarkers_run.mean(axis=0)
    measures["landmarkers_run"] = round(float(chances.sum()), 9)
    seconds = ranking.seconds + float(np.nansum(chances * study.landmarker_seconds[row]))
    everything = float(np.nansum(study.fold_seconds[row]))
    ran = (chances > 0) & ~np.isnan(study.landmarkers[row])
    if not everything or np.isnan(study.landmarker_seconds[row, ran]).any():
        seconds = everything = np.nan
    return HeldOutResult(str(study.datasets[row]), ranking.ranks[0], measures, seconds, seconds / everything)
