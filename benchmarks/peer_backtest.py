"""A rolling backtest by RecTools' `cross_validate`, on one thread.

python -m benchmarks.peer_backtest FILE.csv WINDOWS HOURS MODEL...
"""

import sys

import pandas as pd
from implicit.nearest_neighbours import CosineRecommender
from rectools import Columns, models
from rectools.dataset import Dataset
from rectools.metrics import NDCG
from rectools.model_selection import TimeRangeSplitter, cross_validate

from benchmarks import settings
from benchmarks.peer_lists import implicit_ials

MODELS = {
    "MostPopular": models.PopularModel(),
    "ItemKNN": models.ImplicitItemKNNWrapperModel(CosineRecommender(K=settings.NEIGHBOURS, num_threads=1)),
    "iALS": models.ImplicitALSWrapperModel(implicit_ials()),
    "PureSVD": models.PureSVDModel(factors=settings.SVD_FACTORS, recommend_n_threads=1),
    "EASE": models.EASEModel(regularization=settings.EASE_PENALTY, recommend_n_threads=1),
}


def main(path: str, windows: str, hours: str, *names: str) -> None:
    rows = pd.read_csv(path, header=0, names=[*Columns.UserItem, Columns.Datetime], parse_dates=[2])
    result = cross_validate(
        Dataset.construct(rows.assign(**{Columns.Weight: 1.0})),
        # cf4cf also counts new items as misses, and divides by the best gain that a user allows.
        TimeRangeSplitter(f"{hours}H", int(windows), filter_cold_items=False),
        {"ndcg": NDCG(settings.LENGTH, divide_by_achievable=True)},
        {name: MODELS[name] for name in names},
        k=settings.LENGTH,
        filter_viewed=True,
    )
    print(pd.DataFrame(result["metrics"]).groupby("model").ndcg.mean().to_json())


if __name__ == "__main__":
    main(*sys.argv[1:])
