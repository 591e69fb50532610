"""The selectors that any cleverer one has to beat."""

from typing import ClassVar

from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.rankings import filled, mean_of_known, regrets, to_ratings
from cf4cf_cli.metalevel.selectors.base import Input, Prediction, Ranker, Selector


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
