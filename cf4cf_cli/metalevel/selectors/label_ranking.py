"""Label ranking: selectors that predict the order of the algorithms from metafeatures alone."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from cf4cf_cli.metalevel.features import (
    FeatureSet,
    Standardiser,
    feature_columns,
    nearest,
    quantiles,
    weighted_ratings,
)
from cf4cf_cli.metalevel.knowledge import Evidence, Knowledge
from cf4cf_cli.metalevel.rankings import filled
from cf4cf_cli.metalevel.selectors.base import Input, Prediction, Ranker, Selector


class KnnLabelRanker(Selector):
    """The mean ranking of the known datasets that are nearest in standardised metafeatures.

    This is the metalearning rival in the CF4CF paper (Cunha, Soares and de Carvalho, RecSys 2018). It
    predicts r̂_a = Σ_d r_da / k, over the k datasets d at the least Euclidean distance.
    """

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


class Forest(Selector):
    """Extremely randomised trees from the metafeatures to the ratings of all algorithms at once.

    Geurts, Ernst and Wehenkel, Machine Learning 2006. Each tree predicts the mean ratings of the datasets in
    a leaf, and r̂ = Σ_t tree_t(x) / T, where x holds the quantiles of the metafeatures.
    """

    needs: ClassVar[tuple[Input, ...]] = ("metafeatures",)

    trees: int = Field(100, ge=1, le=10_000)
    features: FeatureSet = "all"

    def fit(self, known: Knowledge, seed: int) -> Ranker:
        from sklearn import config_context
        from sklearn.tree import ExtraTreeRegressor

        columns = feature_columns(self.features, known.features)
        features = known.metafeatures[:, columns]
        points = quantiles(features, features).astype(np.float32)
        ratings = filled(known.ratings, known.average_ratings)
        state = np.random.RandomState(seed)
        # On a few dozen rows, ExtraTreesRegressor spends most of its time on checks and clones.
        with config_context(skip_parameter_validation=True):
            trees = [
                ExtraTreeRegressor(max_features=1 / 3, random_state=state)
                .fit(points, ratings, check_input=False)
                .tree_
                for _ in range(self.trees)
            ]

        def predict(evidence: Evidence) -> Prediction:
            point = quantiles(evidence.metafeatures[None, columns], features).astype(np.float32)
            return Prediction(np.mean([tree.predict(point).ravel() for tree in trees], axis=0))

        return predict
