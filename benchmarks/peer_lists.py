"""From a log to every user's top ten, as a user would script it with implicit or RecTools, on one thread.

python -m benchmarks.peer_lists FILE.csv MODEL LISTS.csv
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy.sparse import csr_matrix

from benchmarks.settings import CONFIDENCE, EASE_PENALTY, EPOCHS, FACTORS, LENGTH, NEIGHBOURS, REGULARIZATION

PEERS = {"MostPopular": "RecTools", "ItemKNN": "implicit", "iALS": "implicit", "EASE": "RecTools"}


def implicit_ials(factors: int = FACTORS) -> Any:
    from implicit.cpu.als import AlternatingLeastSquares

    return AlternatingLeastSquares(
        factors, REGULARIZATION, alpha=1 + CONFIDENCE, iterations=EPOCHS, num_threads=1, random_state=1
    )


def by_implicit(name: str, log: pd.DataFrame) -> pd.DataFrame:
    from implicit.nearest_neighbours import CosineRecommender

    (users, user_ids), (items, item_ids) = pd.factorize(log.user), pd.factorize(log.item)
    matrix = csr_matrix((np.ones(len(log), np.float32 if name == "iALS" else np.float64), (users, items)))
    model = implicit_ials() if name == "iALS" else CosineRecommender(K=NEIGHBOURS, num_threads=1)
    model.fit(matrix, show_progress=False)
    listed, scores = model.recommend(np.arange(len(user_ids)), matrix, N=LENGTH)
    rows, places = np.nonzero(listed >= 0)
    columns = {"user": user_ids[rows], "item": item_ids[listed[rows, places]], "rank": places + 1}
    return pd.DataFrame(columns | {"score": scores[rows, places]})


def by_rectools(name: str, log: pd.DataFrame) -> pd.DataFrame:
    from rectools.dataset import Dataset
    from rectools.models import EASEModel, PopularModel

    pairs = log.rename(columns={"user": "user_id", "item": "item_id"})
    dataset = Dataset.construct(pairs.assign(weight=1.0, datetime=pd.Timestamp(0)))
    model = (
        EASEModel(regularization=EASE_PENALTY, recommend_n_threads=1) if name == "EASE" else PopularModel()
    )
    return model.fit(dataset).recommend(dataset.user_id_map.external_ids, dataset, LENGTH, filter_viewed=True)


def main(path: str, name: str, output: str) -> None:
    lists = (by_implicit if PEERS[name] == "implicit" else by_rectools)(name, pd.read_csv(path))
    csv.write_csv(pa.Table.from_pandas(lists, preserve_index=False), output)


if __name__ == "__main__":
    main(*sys.argv[1:])
