"""Generated datasets, for demos, tests and benchmarks. They describe no real people."""

import numpy as np
from pydantic import Field

from cf4cf_cli.datasets.events import Events, Feedback
from cf4cf_cli.settings import Settings

_START = np.datetime64("2020-01-01", "us").astype(np.int64)
_YEAR = 365 * 24 * 3600 * 10**6


class Recipe(Settings):
    """Users and items fall into taste groups, and popularity follows a power law."""

    users: int = Field(ge=1, le=50_000_000)
    items: int = Field(ge=1, le=50_000_000)
    ratings: int = Field(ge=1, le=200_000_000)  # rows drawn; repeated pairs then merge
    feedback: Feedback = "explicit"
    skew: float = Field(0.8, ge=0, le=3)  # the exponent of item popularity
    groups: int = Field(8, ge=1, le=10_000)
    loyalty: float = Field(0.7, ge=0, le=1)  # the share of a user's rows that come from their own group
    timed: bool = False
    seed: int = Field(0, ge=0)

    def generate(self) -> Events:
        rng = np.random.default_rng(self.seed)
        users = _draw(rng.lognormal(0, 1, self.users), self.ratings, rng)
        items = _draw((np.arange(self.items) + 5.0) ** -self.skew, self.ratings, rng)
        # Groups interleave, so moving an item into the user's group keeps its popularity.
        in_group = np.minimum(items - items % self.groups + users % self.groups, self.items - 1)
        items = np.where(rng.random(self.ratings) < self.loyalty, in_group, items)
        times = _START + rng.integers(0, _YEAR, self.ratings) if self.timed else None
        values = self._values(users, items, rng)
        return Events.build(users, items, values, feedback=self.feedback, times=times).compacted()

    def _values(self, users: np.ndarray, items: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        if self.feedback == "events":
            return None
        liking = rng.normal(0, 0.5, self.users)[users] + rng.normal(0, 0.5, self.items)[items]
        liking += (users % self.groups == items % self.groups) + rng.normal(0, 0.6, self.ratings)
        if self.feedback == "counts":
            return np.ceil(np.exp(liking))
        return np.clip(np.rint(3 + liking), 1, 5)


def _draw(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` codes in random order, by weight; each code occurs at least once if there is room."""
    floor = int(count >= len(weights))
    repeats = floor + rng.multinomial(count - floor * len(weights), weights / weights.sum())
    return rng.permutation(np.repeat(np.arange(len(weights), dtype=np.int32), repeats))
