"""Generated datasets, for demos, tests and benchmarks. They describe no real people."""

import numpy as np
from pydantic import Field

from cf4cf_cli.datasets.events import Events, Feedback
from cf4cf_cli.settings import Settings

_START = np.datetime64("2020-01-01", "us").astype(np.int64)
_YEAR = 365 * 24 * 3600 * 10**6
_POPULAR_GROUPS = 5  # the first few items of each group are the popular ones


class Recipe(Settings):
    """Users and items fall into taste groups, and popularity follows a power law."""

    users: int = Field(ge=1, le=50_000_000)
    items: int = Field(ge=1, le=50_000_000)
    ratings: int = Field(ge=1, le=200_000_000)  # rows drawn; repeated pairs then merge
    feedback: Feedback = "explicit"
    skew: float = Field(0.8, ge=0, le=3)  # the exponent of item popularity
    groups: int = Field(8, ge=1, le=10_000)
    loyalty: float = Field(0.7, ge=0, le=1)  # the share of a user's rows that come from their own group
    timed: bool = False  # spreads the rows over the year 2020
    drift: float = Field(0, ge=0, le=100)  # how many times over the year the popular items are replaced
    repeats: float = Field(0, ge=0, le=0.95)  # the share of the rows that copy another item of their user
    seed: int = Field(0, ge=0)

    def generate(self) -> Events:
        rng = np.random.default_rng(self.seed)
        users = _draw(rng.lognormal(0, 1, self.users), self.ratings, rng)
        items = _draw((np.arange(self.items) + 5.0) ** -self.skew, self.ratings, rng)
        # Groups interleave, so moving an item into the user's group keeps its popularity.
        in_group = np.minimum(items - items % self.groups + users % self.groups, self.items - 1)
        items = np.where(rng.random(self.ratings) < self.loyalty, in_group, items)
        times = _START + rng.integers(0, _YEAR, self.ratings) if self.timed else None
        if times is not None and self.drift:
            # An item is popular when it is new, so popularity slides along the catalogue in steps of a group.
            steps = ((times - _START) / _YEAR * self.drift * _POPULAR_GROUPS).astype(np.int32)
            items = (items - steps * self.groups) % self.items
        if self.repeats:
            items = _with_repeats(users, items, self.repeats, rng)
        values = self._values(users, items, rng)
        events = Events.build(users, items, values, feedback=self.feedback, times=times).compacted()
        return events if self.timed and self.feedback != "explicit" else events.merged()

    def _values(self, users: np.ndarray, items: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        if self.feedback == "events":
            return None
        liking = rng.normal(0, 0.5, self.users)[users] + rng.normal(0, 0.5, self.items)[items]
        liking += (users % self.groups == items % self.groups) + rng.normal(0, 0.6, self.ratings)
        if self.feedback == "counts":
            return np.ceil(np.exp(liking))
        return np.clip(np.rint(3 + liking), 1, 5)


def _with_repeats(users: np.ndarray, items: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Each repeat takes the item of the last row before it, among its user's, that is no repeat."""
    order = np.argsort(users, kind="stable")
    is_own = (rng.random(len(users)) >= share) | (np.diff(users[order], prepend=-1) != 0)
    repeated = np.empty_like(items)
    repeated[order] = items[order][np.maximum.accumulate(np.where(is_own, np.arange(len(users)), 0))]
    return repeated


def _draw(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` codes in random order, by weight; each code occurs at least once if there is room."""
    floor = int(count >= len(weights))
    repeats = floor + rng.multinomial(count - floor * len(weights), weights / weights.sum())
    return rng.permutation(np.repeat(np.arange(len(weights), dtype=np.int32), repeats))
