"""A cross-validation on random folds by LensKit, on one thread.

python -m benchmarks.peer_folds FILE.csv FOLDS MODEL...
"""

import sys
from functools import partial

import pandas as pd
from lenskit import batch, parallel, topn_pipeline
from lenskit.als import ImplicitMFScorer
from lenskit.basic import PopScorer
from lenskit.data import from_interactions_df
from lenskit.knn import ItemKNNScorer
from lenskit.knn.ease import EASEScorer
from lenskit.metrics import NDCG, LogRankWeight, RunAnalysis
from lenskit.splitting import crossfold_records
from lenskit.training import TrainingOptions

from benchmarks import settings

SCORERS = {
    "MostPopular": partial(PopScorer, score="count"),
    "ItemKNN": partial(
        ItemKNNScorer, feedback="implicit", save_nbrs=settings.NEIGHBOURS, max_nbrs=settings.NEIGHBOURS
    ),
    "iALS": partial(
        ImplicitMFScorer,
        embedding_size=settings.FACTORS,
        epochs=settings.EPOCHS,
        weight=settings.CONFIDENCE,
        regularization=settings.REGULARIZATION,
        user_embeddings="prefer",  # its faster way for known users
    ),
    "EASE": partial(EASEScorer, regularization=settings.EASE_PENALTY),
}


def main(path: str, folds: str, *names: str) -> None:
    parallel.initialize(processes=1, threads=1, backend_threads=1)
    data = from_interactions_df(pd.read_csv(path, header=0, names=["user_id", "item_id"]))
    scores = []
    for split in crossfold_records(data, int(folds), rng=1):
        for name in names:
            pipeline = topn_pipeline(SCORERS[name](), n=settings.LENGTH)
            pipeline.train(split.train, TrainingOptions(rng=1))
            lists = batch.recommend(pipeline, split.test.keys(), n_jobs=1)
            # By default it gives the first two ranks the same weight.
            analysis = RunAnalysis(NDCG(settings.LENGTH, weight=LogRankWeight(offset=1)))
            scores.append((name, analysis.measure(lists, split.test).list_metrics().iloc[:, 0].mean()))
    print(pd.DataFrame(scores, columns=["model", "ndcg"]).groupby("model").ndcg.mean().to_json())


if __name__ == "__main__":
    main(*sys.argv[1:])
