"""The race as a selector."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from cf4cf_cli.metalevel.knowledge import Evidence, Knowledge
from cf4cf_cli.metalevel.race.costs import CostModel, Workload
from cf4cf_cli.metalevel.race.policy import DEFAULT_PRICE, Race, work_limit
from cf4cf_cli.metalevel.race.prior import Forecaster
from cf4cf_cli.metalevel.selectors.base import Input, Prediction, Ranker, Selector


class Racer(Selector):
    """Predicts from the metafeatures, tries each strong family, then the challengers that promise most."""

    needs: ClassVar[tuple[Input, ...]] = ("metafeatures", "trials")

    price: float = Field(DEFAULT_PRICE, gt=0)  # a higher one stops sooner

    def fit(self, known: Knowledge, seed: int) -> Ranker:
        forecaster, costs = Forecaster(known), CostModel(known)
        families = [name.partition("-")[0] for name in known.algorithms]  # tables hold only the names

        def predict(evidence: Evidence) -> Prediction:
            features = dict(zip(known.features, evidence.metafeatures, strict=True))
            workload = Workload.of(features)
            work, limit = costs.seconds(workload).tolist(), work_limit(workload.ratings)
            race = Race(forecaster.prior(features), families, work, evidence.folds, limit, price=self.price)
            while evidence.trial and (cells := race.next_round(race.work_left)):
                race.record({cell: evidence.trial(*cell) for cell in cells})
            return Prediction(
                -race.order.argsort(), seconds=float(np.nansum([it.seconds for it in race.results.values()]))
            )

        return predict

    def obstacle(self, study: Knowledge) -> str | None:
        if study.fold_scores.shape[2] < 2 or np.isnan(study.fold_seconds).all():
            return "it needs the times of the runs, and two folds: one to try and one to be judged on"
        return super().obstacle(study)
