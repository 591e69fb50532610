"""A configured selector, tuned and fitted on some datasets."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cf4cf_cli.metalevel.knowledge import Evidence, Knowledge
from cf4cf_cli.metalevel.rankings import kendall_tau, mean_of_known, to_ranks
from cf4cf_cli.metalevel.selectors.base import Ranker, Selector
from cf4cf_cli.metalevel.settings import SelectorEntry

_INNER_FOLDS = 5


class Ranking(NamedTuple):
    """A `Prediction` as ranks."""

    ranks: np.ndarray  # draws × algorithms; 1 is best, and there are no ties
    landmarkers_run: np.ndarray  # draws × algorithms
    seconds: float


@dataclass(frozen=True, eq=False)
class Fitted:
    selector: Selector
    known: Knowledge
    predict: Ranker

    def rank(self, evidence: Evidence) -> Ranking:
        prediction = self.predict(evidence)
        ranks = to_ranks(np.atleast_2d(prediction.utilities), tie_break=self.known.average_ratings)
        return Ranking(ranks, np.broadcast_to(prediction.landmarkers_run, ranks.shape), prediction.seconds)


def fit(selector: Selector, known: Knowledge, seed: int) -> Fitted:
    return Fitted(selector, known, selector.fit(known, seed))


def choose(entry: SelectorEntry, known: Knowledge, seed: int) -> Selector:
    """The candidate with the best mean tau in a cross-validation over the families of `known` alone."""
    candidates = entry.candidates()
    if len(candidates) == 1 or len(known) < 2:
        return candidates[0]
    folds = known.groups % _INNER_FOLDS
    taus = np.empty((len(known), len(candidates)))
    for fold in np.unique(folds):
        training = known.take(folds != fold)
        for column, candidate in enumerate(candidates):
            fitted = fit(candidate, training, seed)
            for row in np.flatnonzero(folds == fold).tolist():
                taus[row, column] = kendall_tau(fitted.rank(known.evidence(row)).ranks, known.utilities[row])
    return candidates[mean_of_known(taus, default=0).round(9).argmax()]
