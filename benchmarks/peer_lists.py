"""From a log to every user's top ten, as a user would script it with implicit or RecTools, on one core.

    python benchmarks/peer_lists.py WORK LOG LISTS

It prints the CPU seconds of the work, without the imports. It imports nothing of cf4cf, as RecTools needs
an environment of its own.
"""

import sys
import time
from importlib import import_module

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy.sparse import csr_matrix

LENGTH = 10


def by_implicit(work: str, log: pd.DataFrame) -> tuple[pd.DataFrame, float | None]:
    """The lists and, for iALS, the seconds of `recommend` alone."""
    from implicit.cpu.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import CosineRecommender

    (users, user_ids), (items, item_ids) = pd.factorize(log.user), pd.factorize(log.item)
    matrix = csr_matrix((np.ones(len(log)), (users, items))).sign()
    if work == "ItemKNN":
        model = CosineRecommender(K=100, num_threads=1)
        model.fit(matrix, show_progress=False)
    else:
        model = AlternatingLeastSquares(64, 30, alpha=11, iterations=10, num_threads=1, random_state=1)
        model.fit(matrix := matrix.astype(np.float32), show_progress=False)
    start = time.process_time()
    listed, scores = model.recommend(np.arange(len(user_ids)), matrix, N=LENGTH)
    seconds = time.process_time() - start
    rows, places = np.nonzero(listed >= 0)
    columns = {"user": user_ids[rows], "item": item_ids[listed[rows, places]], "rank": places + 1}
    return pd.DataFrame(columns | {"score": scores[rows, places]}), seconds if work == "iALS" else None


def by_rectools(work: str, log: pd.DataFrame) -> tuple[pd.DataFrame, None]:
    from rectools.dataset import Dataset
    from rectools.models import EASEModel, PopularModel

    pairs = log.drop_duplicates(["user", "item"]).rename(columns={"user": "user_id", "item": "item_id"})
    dataset = Dataset.construct(pairs.assign(weight=1.0, datetime=pd.Timestamp(0)))
    model = EASEModel(regularization=250, recommend_n_threads=1) if work == "EASE" else PopularModel()
    users = dataset.user_id_map.external_ids
    return model.fit(dataset).recommend(users, dataset, LENGTH, filter_viewed=True), None


def main(work: str, log: str, output: str) -> None:
    is_implicit = work in ("ItemKNN", "iALS")
    import_module("implicit" if is_implicit else "rectools.models")
    start = time.process_time()
    lists, seconds = (by_implicit if is_implicit else by_rectools)(work, pd.read_csv(log))
    csv.write_csv(pa.Table.from_pandas(lists, preserve_index=False), output)
    print(seconds or time.process_time() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
