"""The contract that every selector keeps, and the baselines that a selector has to beat."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from cf4cf_cli.metalevel.knowledge import Evidence, Knowledge
from cf4cf_cli.metalevel.rankings import filled, mean_of_known, regrets, to_ratings
from cf4cf_cli.settings import Settings

Input = Literal["metafeatures", "landmarkers", "trials"]


class Prediction(NamedTuple):
    """The algorithms' predicted utilities, on any scale, and what they cost to get.

    A selector that draws at random gives a row for each draw, and is scored by the mean over them.
    """

    utilities: np.ndarray  # algorithms, or draws × algorithms; higher is better
    landmarkers_run: np.ndarray | bool = False  # which landmarkers it is charged for; broadcasts to the above
    seconds: float = 0.0  # any other work on the new dataset


Ranker = Callable[[Evidence], Prediction]


class Selector(Settings):
    """A selector's parameters. `fit` keeps no state: all that it learns is in the function it returns."""

    needs: ClassVar[tuple[Input, ...]] = ()
    learns: ClassVar[bool] = True

    @abstractmethod
    def fit(self, known: Knowledge, seed: int) -> Ranker: ...

    def inputs(self, known: Knowledge) -> tuple[Input, ...]:
        """What it looks at in a new dataset, so that a caller computes no more than that."""
        return self.needs

    def obstacle(self, study: Knowledge) -> str | None:
        """Why it cannot work in this study, if it cannot."""
        if "landmarkers" in self.needs and not study.has_landmarkers:
            return "there are no landmarkers"
        if "metafeatures" in self.needs and not study.has_metafeatures:
            return "there are no metafeatures"
        return None


class AverageRank(Selector):
    """The same ranking for every dataset: by mean position on the known ones."""

    def fit(self, known: Knowledge, seed: int) -> Ranker:
        return lambda evidence: Prediction(known.average_ratings)


class SingleBest(Selector):
    """The same ranking for every dataset: by mean score relative to the best on the known ones."""

    def fit(self, known: Knowledge, seed: int) -> Ranker:
        losses = mean_of_known(regrets(known.utilities), default=float("inf"))
        return lambda evidence: Prediction(-losses)

    def obstacle(self, study: Knowledge) -> str | None:
        return "the tables hold ranks, not scores" if study.ranks_only else None


class Landmarkers(Selector):
    """The ranking on a sample of the new dataset, as it stands."""

    needs: ClassVar[tuple[Input, ...]] = ("landmarkers",)
    learns: ClassVar[bool] = False

    def fit(self, known: Knowledge, seed: int) -> Ranker:
        return lambda evidence: Prediction(
            filled(to_ratings(evidence.landmarkers), known.average_ratings), landmarkers_run=True
        )
