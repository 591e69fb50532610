"""What a selector may learn from, and what it may know of a new dataset."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cf4cf_cli.metalevel.rankings import MIDDLE_RATING, mean_of_known, to_ratings

_ROW_FIELDS = (
    "datasets",
    "families",
    "fold_scores",
    "fold_errors",
    "fold_seconds",
    "landmarkers",
    "landmarker_seconds",
    "metafeatures",
)


class Result(NamedTuple):
    score: float  # NaN if the trial failed
    error: float  # the score's standard error
    seconds: float


Trial = Callable[[int, int], Result]  # runs an algorithm on a fold


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that is known of a new dataset, in the column order of the `Knowledge`. NaN is a gap."""

    metafeatures: np.ndarray  # features
    landmarkers: np.ndarray  # algorithms; utilities on a sample
    trial: Trial | None = None
    folds: int = 0  # on which `trial` can run


class Timeline(NamedTuple):
    """When the folds of a split in time begin, and what the landmarkers showed by then."""

    starts: np.ndarray  # datasets × folds; NaT for a random fold
    landmarkers: np.ndarray  # datasets × algorithms × folds; utilities on the sample's earlier windows


@dataclass(frozen=True, eq=False)
class Knowledge:
    """The results of some datasets on one metric. NaN is a gap.

    A utility is a score whose sign makes higher better, so that no selector has to know the task.
    """

    metric: str
    higher_is_better: bool
    ranks_only: bool  # the scores are positions: their order is sound, their size means nothing
    algorithms: tuple[str, ...]
    features: tuple[str, ...]
    datasets: np.ndarray  # names
    families: np.ndarray  # datasets
    fold_scores: np.ndarray  # datasets × algorithms × folds, as measured
    fold_errors: np.ndarray  # datasets × algorithms × folds; standard errors
    fold_seconds: np.ndarray  # datasets × algorithms × folds
    landmarkers: np.ndarray  # datasets × algorithms; utilities on a sample
    landmarker_seconds: np.ndarray  # datasets × algorithms, over all folds of the sample
    metafeatures: np.ndarray  # datasets × features
    timeline: Timeline | None = None  # None if no dataset is split in time

    def __len__(self) -> int:
        return len(self.datasets)

    @property
    def sign(self) -> int:
        """Turns a score into a utility, and back."""
        return 1 if self.higher_is_better else -1

    @cached_property
    def utilities(self) -> np.ndarray:
        """Datasets × algorithms: the mean over the folds that have a result."""
        return self.sign * mean_of_known(self.fold_scores, axis=2)

    @cached_property
    def ratings(self) -> np.ndarray:
        """Datasets × algorithms: the rating matrix of CF4CF."""
        return to_ratings(self.utilities)

    @cached_property
    def average_ratings(self) -> np.ndarray:
        """Each algorithm's mean rating; the middle of the scale for one that has none."""
        return mean_of_known(self.ratings, default=MIDDLE_RATING)

    @property
    def groups(self) -> np.ndarray:
        """Codes of what an inner validation holds out together: families or, if there is one, datasets."""
        names, codes = np.unique(self.families, return_inverse=True)
        return codes if len(names) > 1 else np.arange(len(self))

    @property
    def has_landmarkers(self) -> bool:
        return not np.isnan(self.landmarkers).all()

    @property
    def has_metafeatures(self) -> bool:
        return not np.isnan(self.metafeatures).all()

    def take(self, rows: np.ndarray) -> Self:
        """A copy with only the datasets that a mask or an index selects."""
        timeline = self.timeline and Timeline(*(array[rows] for array in self.timeline))
        return replace(self, timeline=timeline, **{name: getattr(self, name)[rows] for name in _ROW_FIELDS})

    def comparable(self) -> Self:
        """The datasets on which at least two algorithms have a result."""
        return self.take(~np.isnan(self.ratings).all(axis=1))

    def evidence(self, row: int) -> Evidence:
        """One of these datasets, as if it were new."""
        return Evidence(self.metafeatures[row].copy(), self.landmarkers[row].copy())

    def replay(self, row: int, folds: Sequence[int]) -> Evidence:
        """The same, with trials that look up its stored runs on these folds alone."""
        runs = np.stack([self.fold_scores[row], self.fold_errors[row], self.fold_seconds[row]], axis=-1)[
            :, folds
        ]
        return replace(
            self.evidence(row), trial=lambda algorithm, fold: Result(*runs[algorithm, fold]), folds=len(folds)
        )

    def windows(self, row: int) -> list[int]:
        """The folds of a dataset that are windows in time and have a result, earliest first."""
        if self.timeline is None:
            return []
        starts = self.timeline.starts[row]
        folds = np.flatnonzero(~np.isnat(starts) & ~np.isnan(self.fold_scores[row]).all(axis=0))
        return folds[starts[folds].argsort()].tolist()

    def before(self, row: int, window: int) -> Evidence:
        """What was known of a dataset when one of its windows began. Trials take the latest window first."""
        assert self.timeline is not None
        windows = self.windows(row)
        earlier = windows[: windows.index(window)][::-1]
        return replace(
            self.replay(row, earlier), landmarkers=self.timeline.landmarkers[row, :, window].copy()
        )

    def evidence_from(self, metafeatures: Mapping[str, float], landmarkers: Mapping[str, float]) -> Evidence:
        """A new dataset, from its metafeatures and its scores on a sample, by name. Any may be missing."""
        return Evidence(
            np.array([metafeatures.get(name, np.nan) for name in self.features], float),
            self.sign * np.array([landmarkers.get(name, np.nan) for name in self.algorithms], float),
        )
