"""Cutting a dataset down before a study: a cap on its size, then its k-core."""

import numpy as np
from pydantic import Field

from cf4cf_cli.datasets.events import Events
from cf4cf_cli.errors import InputError
from cf4cf_cli.settings import Settings


class Preparation(Settings):
    max_ratings: int | None = Field(None, ge=1)  # met by keeping a random sample of whole users
    k_core: int | None = Field(None, ge=1)  # the least number of ratings of every user and item

    def prepare(self, ratings: Events, seed: int) -> tuple[Events, list[str]]:
        """The prepared dataset, and a note on each step that was taken."""
        notes = []
        if self.max_ratings and ratings.shape.ratings > self.max_ratings:
            before, ratings = ratings.n_users, _capped(ratings, self.max_ratings, seed)
            notes.append(f"max_ratings kept a random {ratings.n_users:,} of {before:,} users")
        if self.k_core:
            before, ratings = ratings.shape.ratings, _core(ratings, self.k_core)
            notes.append(f"the {self.k_core}-core kept {ratings.shape.ratings:,} of {before:,} ratings")
        return ratings, notes


def _capped(ratings: Events, most: int, seed: int) -> Events:
    order = np.random.default_rng(seed).permutation(ratings.n_users)
    counts = np.bincount(ratings.merged().users)[order]
    order, counts = order[counts <= most], counts[counts <= most]
    if not len(order):
        raise InputError(f"every user has more than {most:,} ratings; raise 'max_ratings'")
    return ratings.take(np.isin(ratings.users, order[np.cumsum(counts) <= most])).compacted()


def _core(ratings: Events, k: int) -> Events:
    pairs = ratings.merged()
    users, items = pairs.users, pairs.items
    while len(users):
        kept_users = np.bincount(users, minlength=ratings.n_users) >= k
        kept_items = np.bincount(items, minlength=ratings.n_items) >= k
        kept = kept_users[users] & kept_items[items]
        if kept.all():
            return ratings.take(kept_users[ratings.users] & kept_items[ratings.items]).compacted()
        users, items = users[kept], items[kept]
    raise InputError(f"the {k}-core is empty; lower 'k_core'")
