"""`Model`: a fitted recommender with the file's own ids and scale."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cf4cf_cli.algorithms.top_items import NO_ITEM
from cf4cf_cli.baselevel.recommender import Recommender
from cf4cf_cli.datasets.events import HIGHEST_RATING, LOWEST_RATING
from cf4cf_cli.outputs import Output
from cf4cf_cli.serving import model_file
from cf4cf_cli.serving.model_file import MODEL
from cf4cf_cli.serving.parts import Encoder


@dataclass(frozen=True, eq=False)
class Model:
    recommender: Recommender
    about: dict[str, Any]

    def save(self, path: str | Path | Output, force: bool = False) -> None:
        output = path if isinstance(path, Output) else Output(Path(path), MODEL, force=force)
        encoder = Encoder()
        content = encoder.encode(self.recommender.model)
        with output.writing() as draft:
            model_file.write(draft, model_file.Stored(self.about, content, encoder.arrays))

    def lists(self, users: np.ndarray, length: int) -> pa.Table:
        train = self.recommender.train
        items, scores = self.recommender.lists(train.take(users), length)
        if self.recommender.fallback_scores is None and (scale := train.all_rows.rating_scale):
            scores = np.interp(scores, (LOWEST_RATING, HIGHEST_RATING), scale).astype(np.float32)
        rows, places = np.nonzero(items != NO_ITEM)
        return pa.table(
            {
                "user": train.all_rows.user_ids.take(users[rows]),
                "item": train.all_rows.item_ids.take(items[rows, places]),
                "rank": places + 1,
                "score": scores[rows, places],
            }
        )
