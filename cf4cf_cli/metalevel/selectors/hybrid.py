"""Metafeatures, landmarkers and collaborative filtering in one model: the CF4CF paper's future work."""

import itertools
from functools import cache

import numpy as np

from cf4cf_cli.metalevel.features import FeatureSet, distances, feature_columns, quantiles
from cf4cf_cli.metalevel.knowledge import Evidence, Knowledge
from cf4cf_cli.metalevel.rankings import filled, mean_of_known
from cf4cf_cli.metalevel.selectors.base import Input, Prediction, Ranker, Selector

# Each fit chooses among these, and takes the first of equals. The ends are the baselines: a weight of 1 with
# the largest ridge is the landmarkers' ranking, and a weight of 0 with it is the mean ranking.
_LANDMARKER_WEIGHTS = (1.0, 0.75, 0.5, 0.25, 0.0)
_RIDGES = (1000.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03)
_LENGTH_SCALES = (2.0, 1.0, 0.5)  # in mean distances between known datasets


class Hybrid(Selector):
    """The landmarkers, corrected by the results on datasets with similar metafeatures and landmarkers.

    Each dataset's utilities y and landmarkers l are standardised, and m holds its metafeatures' quantiles.
    Kernel ridge regression (Rasmussen and Williams 2006, section 6.2) predicts what the landmarkers leave:

        ŷ = w l + kᵀ (K + λ I)⁻¹ (Y − w L)
        k(d, e) = 1 + exp(−‖m_d − m_e‖ / s_m) + exp(−‖l_d − l_e‖ / s_l)

    The last term is user-based CF. An input that the study or the new dataset lacks is left out.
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
        typical = mean_of_known(scores, default=0)

        def views(metafeatures: np.ndarray, landmarkers: np.ndarray) -> dict[Input, np.ndarray]:
            return {
                "metafeatures": quantiles(metafeatures[:, columns], features),
                "landmarkers": filled(_standardised(landmarkers), typical),
            }

        known_views = views(known.metafeatures, known.landmarkers)
        targets = filled(scores, known_views["landmarkers"])

        @cache
        def regression(inputs: tuple[Input, ...]) -> _KernelRidge:
            return _KernelRidge({name: known_views[name] for name in inputs}, targets, known.groups)

        def predict(evidence: Evidence) -> Prediction:
            inputs = tuple(name for name in self.inputs(known) if not np.isnan(getattr(evidence, name)).all())
            new = views(evidence.metafeatures[None], evidence.landmarkers[None])
            return Prediction(regression(inputs).predict(new), landmarkers_run="landmarkers" in inputs)

        return predict


class _KernelRidge:
    """Takes the settings with the least error on held-out datasets plus that on held-out families.

    Both count, since a new dataset may or may not have relatives among the known ones.
    """

    def __init__(self, views: dict[Input, np.ndarray], targets: np.ndarray, groups: np.ndarray) -> None:
        self.views, self.constant = views, np.ones(len(targets))
        pairwise = {name: distances(view, view) for name, view in views.items()}
        self.units = {name: matrix.mean() or 1.0 for name, matrix in pairwise.items()}
        weights = np.array(_LANDMARKER_WEIGHTS if "landmarkers" in views else [0.0])
        residuals = targets - weights[:, None, None] * views.get("landmarkers", 0)
        least = np.inf
        for ridge, length_scale in itertools.product(_RIDGES, _LENGTH_SCALES):
            precision = np.linalg.inv(self._kernel(pairwise, length_scale) + ridge * np.eye(len(targets)))
            duals = precision @ residuals
            leave_one_out = duals / np.diag(precision)[:, None]
            errors = np.mean(leave_one_out**2 + held_out_errors(precision, duals, groups) ** 2, axis=(1, 2))
            best = np.argmin(errors)
            if errors[best] < least - 1e-12:
                least, self.length_scale, self.weight, self.duals = (
                    errors[best],
                    length_scale,
                    weights[best],
                    duals[best],
                )

    def predict(self, new: dict[Input, np.ndarray]) -> np.ndarray:
        pairwise = {name: distances(new[name], view) for name, view in self.views.items()}
        return self.weight * new["landmarkers"] + self._kernel(pairwise, self.length_scale) @ self.duals

    def _kernel(self, pairwise: dict[Input, np.ndarray], length_scale: float) -> np.ndarray:
        similarities = (
            np.exp(-matrix / (length_scale * self.units[name])) for name, matrix in pairwise.items()
        )
        return sum(similarities, start=self.constant)


def held_out_errors(precision: np.ndarray, duals: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The errors that kernel ridge regression would make on each group if it were refitted without it."""
    return np.linalg.inv(precision * (groups[:, None] == groups)) @ duals


def _standardised(utilities: np.ndarray) -> np.ndarray:
    """Unlike ranks, these keep how near a tie was. With no two different results, they are all gaps."""
    centred = utilities - mean_of_known(utilities, axis=1)[:, None]
    deviations = np.sqrt(mean_of_known(centred**2, axis=1))
    differs = np.fmax.reduce(utilities, axis=1) > np.fmin.reduce(utilities, axis=1)
    return centred / np.where(differs, deviations, np.nan)[:, None]
