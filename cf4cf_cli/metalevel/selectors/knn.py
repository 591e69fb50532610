"""Label ranking by nearest neighbours: the metalearning rival in the CF4CF paper."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from cf4cf_cli.metalevel.features import FeatureSet, Standardiser, feature_columns
from cf4cf_cli.metalevel.knowledge import Evidence, Knowledge
from cf4cf_cli.metalevel.selectors.base import Input, Prediction, Ranker, Selector
from cf4cf_cli.metalevel.selectors.neighbours import nearest, weighted_ratings


class KnnLabelRanker(Selector):
    """The mean ranking of the known datasets that are nearest in standardised metafeatures."""

    needs: ClassVar[tuple[Input, ...]] = ("metafeatures",)

    neighbours: int = Field(3, ge=1)
    features: FeatureSet = "paper"

    def fit(self, known: Knowledge, seed: int) -> Ranker:
        columns = feature_columns(self.features, known.features)
        standardise = Standardiser.fit(known.metafeatures[:, columns])
        points = standardise(known.metafeatures[:, columns])

        def predict(evidence: Evidence) -> Prediction:
            distances = np.linalg.norm(points - standardise(evidence.metafeatures[columns]), axis=1)
            weights = nearest(-distances, self.neighbours)
            return Prediction(weighted_ratings(weights, known.ratings, known.average_ratings))

        return predict
