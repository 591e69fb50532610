"""Metafeatures, landmarkers and collaborative filtering in one model: the CF4CF paper's future work."""

import itertools
from functools import cache

import numpy as np

from cf4cf_cli.metalevel.features import FeatureSet, distances, feature_columns, quantiles
from cf4cf_cli.metalevel.knowledge import Evidence, Knowledge
from cf4cf_cli.metalevel.rankings import filled, mean_of_known
from cf4cf_cli.metalevel.selectors.base import Input, Prediction, Ranker, Selector

# Each fit chooses among these. Their ends are the plain selectors: all trust and the most noise is the
# landmarker ranking, and no trust with much noise is the mean ranking. Of equals, the first is taken.
_TRUSTS = (1.0, 0.75, 0.5, 0.25, 0.0)  # the weight of the landmarkers
_NOISES = (1000.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03)  # the ridge
_REACHES = (2.0, 1.0, 0.5)  # how far likeness carries, in mean distances between known datasets


class Hybrid(Selector):
    """The landmarkers, corrected by what happened on datasets with like metafeatures and like landmarkers.

    With each dataset's scores standardised, it predicts trust × landmarkers + a kernel ridge regression of
    what that leaves. The kernel adds a constant, likeness in metafeatures, and likeness in landmarkers; the
    last is user-based CF. An input that the study or the new dataset lacks is left out.
    """

    features: FeatureSet = "all"
    landmarkers: bool = True  # without them, it costs nothing

    def inputs(self, known: Knowledge) -> tuple[Input, ...]:
        usable: dict[Input, bool] = {
            "metafeatures": known.has_metafeatures,
            "landmarkers": known.has_landmarkers and self.landmarkers,
        }
        return tuple(name for name, is_usable in usable.items() if is_usable)

    def fit(self, known: Knowledge, seed: int) -> Ranker:
        columns = feature_columns(self.features, known.features)
        features, scores = known.metafeatures[:, columns], _standardised(known.utilities)
        usual = mean_of_known(scores, default=0)

        def views(metafeatures: np.ndarray, landmarkers: np.ndarray) -> dict[Input, np.ndarray]:
            return {
                "metafeatures": quantiles(metafeatures[:, columns], features),
                "landmarkers": filled(_standardised(landmarkers), usual),
            }

        known_views = views(known.metafeatures, known.landmarkers)
        targets = filled(scores, known_views["landmarkers"])

        @cache
        def regression(inputs: tuple[Input, ...]) -> _Regression:
            return _Regression({name: known_views[name] for name in inputs}, targets, known.groups)

        def predict(evidence: Evidence) -> Prediction:
            inputs = tuple(name for name in self.inputs(known) if not np.isnan(getattr(evidence, name)).all())
            new = views(evidence.metafeatures[None], evidence.landmarkers[None])
            return Prediction(regression(inputs).predict(new), landmarkers_run="landmarkers" in inputs)

        return predict


class _Regression:
    """Takes the settings with the least error on held-out datasets plus that on held-out families.

    Both count, since a new dataset may or may not have relatives among the known ones.
    """

    def __init__(self, views: dict[Input, np.ndarray], targets: np.ndarray, groups: np.ndarray) -> None:
        self.views, self.constant = views, np.ones(len(targets))
        apart = {name: distances(view, view) for name, view in views.items()}
        self.units = {name: matrix.mean() or 1.0 for name, matrix in apart.items()}
        trusts = np.array(_TRUSTS if "landmarkers" in views else [0.0])
        remainders = targets - trusts[:, None, None] * views.get("landmarkers", 0)
        least = np.inf
        for noise, reach in itertools.product(_NOISES, _REACHES):
            precision = np.linalg.inv(self._kernel(apart, reach) + noise * np.eye(len(targets)))
            weights = precision @ remainders
            alone = weights / np.diag(precision)[:, None]
            errors = np.mean(alone**2 + held_out_errors(precision, weights, groups) ** 2, axis=(1, 2))
            best = np.argmin(errors)
            if errors[best] < least - 1e-12:
                least, self.reach, self.trust, self.weights = errors[best], reach, trusts[best], weights[best]

    def predict(self, new: dict[Input, np.ndarray]) -> np.ndarray:
        apart = {name: distances(new[name], view) for name, view in self.views.items()}
        return self.trust * new["landmarkers"] + self._kernel(apart, self.reach) @ self.weights

    def _kernel(self, apart: dict[Input, np.ndarray], reach: float) -> np.ndarray:
        likenesses = (np.exp(-matrix / (reach * self.units[name])) for name, matrix in apart.items())
        return sum(likenesses, start=self.constant)


def held_out_errors(precision: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The errors that kernel ridge regression would make on each group if it were refitted without it."""
    return np.linalg.inv(precision * (groups[:, None] == groups)) @ weights


def _standardised(utilities: np.ndarray) -> np.ndarray:
    """Unlike ranks, these keep how near a tie was. With no two different results, they are all gaps."""
    centred = utilities - mean_of_known(utilities, axis=1)[:, None]
    spread = np.sqrt(mean_of_known(centred**2, axis=1))
    differs = np.fmax.reduce(utilities, axis=1) > np.fmin.reduce(utilities, axis=1)
    return centred / np.where(differs, spread, np.nan)[:, None]
