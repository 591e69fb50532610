"""Ways to divide a dataset into training and test rows, and to sample it."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cf4cf_cli.datasets.events import Events, opens_pair
from cf4cf_cli.errors import InputError
from cf4cf_cli.settings import Settings

SplitKind = Literal["kfold", "holdout", "temporal", "leave-last-out", "given"]


class Split(Settings):
    kind: SplitKind = "kfold"
    folds: int = Field(10, ge=2, le=100)  # for kfold
    test_fraction: float = Field(0.2, gt=0, lt=1)  # for holdout and temporal
    min_item_events: int = Field(0, ge=0)  # for random splits: rarer items are never tested

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        uses = {
            "folds": ("kfold",),
            "test_fraction": ("holdout", "temporal"),
            "min_item_events": ("kfold", "holdout"),
        }
        for key, kinds in uses.items():
            if self.kind not in kinds and getattr(self, key) != type(self).model_fields[key].default:
                raise InputError(f"'{key}' has no effect on a {self.kind} split; remove it")
        return self

    @property
    def n_folds(self) -> int:
        return self.folds if self.kind == "kfold" else 1

    @property
    def is_random(self) -> bool:
        return self.kind in ("kfold", "holdout")

    def mark(self, ratings: Events, fold: int, seed: int) -> Events:
        """The dataset with `in_test` set to the test rows of a fold."""
        if self.is_random:
            ratings = ratings.merged()  # so that a pair stays on one side
            return replace(ratings, in_test=self._random_rows(ratings, fold, seed))
        if self.kind != "given":
            return replace(ratings, in_test=self._latest_rows(ratings))
        if ratings.in_test is None:
            raise InputError("a given split needs a test file; name one under the dataset's 'test'")
        return ratings

    def divide(self, ratings: Events, fold: int, seed: int) -> tuple[Events, Events]:
        """The training and the test rows of a fold, with the dataset's codes."""
        marked = self.mark(ratings, fold, seed)
        assert marked.in_test is not None
        rows = replace(marked, in_test=None)
        return rows.take(~marked.in_test), rows.take(marked.in_test)

    def _random_rows(self, ratings: Events, fold: int, seed: int) -> np.ndarray:
        places = np.random.default_rng(seed).permutation(np.arange(len(ratings), dtype=np.int32))
        if self.kind == "kfold":
            in_test = places % self.folds == fold
        else:
            in_test = places < round(self.test_fraction * len(ratings))
        if self.min_item_events:
            in_test &= (np.bincount(ratings.items) >= self.min_item_events)[ratings.items]
        return in_test

    def _latest_rows(self, ratings: Events) -> np.ndarray:
        if ratings.times is None or ratings.file_rows is None:
            raise InputError(f"a {self.kind} split needs times, and the data has none; split at random")
        if self.kind == "temporal" and len(ratings):
            # Rows at the very time of the cut all train, so the order of the file plays no part.
            return ratings.times > np.quantile(ratings.times, 1 - self.test_fraction, method="lower")
        order = np.lexsort((ratings.file_rows, ratings.times, ratings.users))
        counts = np.bincount(ratings.users)
        in_test = np.zeros(len(ratings), bool)
        in_test[order[np.cumsum(counts)[counts > 1] - 1]] = True  # a user's only row trains
        return in_test


class Sample(Settings):
    """A random share of the users, with all their rows, or of the pairs."""

    fraction: float = Field(0.1, gt=0, le=1)
    by: Literal["user", "rating"] = "user"

    def draw(self, ratings: Events, seed: int) -> Events:
        """The sample, recoded without the users and items that it leaves out."""
        if self.by == "user":
            units = ratings.users.astype(np.int64)
        else:
            units = np.cumsum(opens_pair(ratings.users, ratings.items)) - 1
        n_units = int(units.max(initial=-1)) + 1
        chosen = np.random.default_rng(seed).permutation(n_units) < max(1, round(self.fraction * n_units))
        return ratings.take(chosen[units]).compacted()
