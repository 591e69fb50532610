"""A named algorithm with its parameters: one entry of a portfolio."""

import itertools
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from cf4cf_cli.algorithms.base import Algorithm, Range, library_version
from cf4cf_cli.algorithms.registry import create
from cf4cf_cli.baselevel.metrics import MetricName
from cf4cf_cli.errors import InputError
from cf4cf_cli.settings import Settings

MAX_GRID_SIZE = 1000
FALLBACKS = ("MostPopular", "Trending")


class Tuning(Settings):
    trials: int = Field(20, ge=1, le=10_000)
    metric: MetricName | None = None  # by default ndcg@10, or rmse in the rating task


class Configuration(Settings):
    """A config writes it as a bare name, or as a mapping in which `name` or `use` may be left out."""

    name: str = Field(min_length=1)
    use: str
    params: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, list[Any]] = Field(default_factory=dict)  # see `expanded`
    tune: Tuning | None = None
    # It ranks for users with no history, and breaks ties. By default Trending in time, else MostPopular.
    fallback: "Configuration | None" = None
    folder: Path | None = Field(None, exclude=True)  # searched first for a user's own module

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"name": given, "use": given}
        if not isinstance(given, dict):
            return given
        filled = {"name": given.get("use"), "use": given.get("name"), **given}
        tune = filled.get("tune")
        if isinstance(tune, bool):
            filled["tune"] = {} if tune else None
        elif isinstance(tune, int):
            filled["tune"] = {"trials": tune}
        return filled

    @cached_property
    def algorithm(self) -> Algorithm:
        """Raises a `ValueError` on a bad name or parameter."""
        algorithm = create(self.use, self.params, self.folder)
        if self.tune and not algorithm.search_space.keys() - self.params.keys():
            raise InputError(f"{self.use} has no parameter left to tune; remove 'tune', or use 'grid'")
        if self.fallback and algorithm.task == "rating":
            raise InputError("a rating model predicts for new users itself; remove 'fallback'")
        if self.fallback and (self.fallback.use not in FALLBACKS or self.fallback.grid):
            raise InputError(
                f"a fallback is the same for everyone; use {' or '.join(FALLBACKS)}, with no grid"
            )
        if self.fallback:
            self.fallback.algorithm  # noqa: B018 (it checks the parameters)
        return algorithm

    @property
    def open_ranges(self) -> dict[str, Range]:
        """Where tuning looks for the parameters that are not set."""
        return {name: span for name, span in self.algorithm.search_space.items() if name not in self.params}

    @property
    def open_ranges_in_time(self) -> dict[str, Range]:
        """The same, where a later time is the judge."""
        spans = self.algorithm.search_space_in_time
        return self.open_ranges | {name: span for name, span in spans.items() if name not in self.params}

    def fixed(self, params: dict[str, Any]) -> Self:
        """With these parameters too, and nothing left to tune."""
        return type(self)(
            name=self.name,
            use=self.use,
            params=self.params | params,
            fallback=self.fallback,
            folder=self.folder,
        )

    def expanded(self) -> list[Self]:
        """One named configuration for each point of the grid, such as `EASE-regularization=100`."""
        points = list(itertools.islice(itertools.product(*self.grid.values()), MAX_GRID_SIZE + 1))
        if not 0 < len(points) <= MAX_GRID_SIZE:
            raise InputError(f"the grid of {self.name} must have from 1 to {MAX_GRID_SIZE} points")
        expanded = []
        for point in points:
            params = dict(zip(self.grid, point, strict=True))
            name = "-".join([self.name, *(f"{key}={value}" for key, value in params.items())])
            expanded.append(self.fixed(params).model_copy(update={"name": name, "tune": self.tune}))
        return expanded

    def identity(self) -> dict[str, Any]:
        """All that the scores depend on. The display name is no part of it."""
        tune = self.tune and {
            **self.tune.model_dump(),
            "ranges": self.open_ranges_in_time,
            "by": library_version("optuna"),
        }
        return {
            "use": self.use,
            "params": self.algorithm.parameters(),
            "version": self.algorithm.version(),
            "tune": tune,
        } | ({"fallback": self.fallback.identity()} if self.fallback else {})

    def entry(self) -> dict[str, Any]:
        """As a config would give it, so that `Configuration.model_validate` rebuilds it."""
        entry = self.model_dump(mode="json", include={"name", "use", "params", "tune"})
        entry["fallback"] = self.fallback and self.fallback.entry()
        return {key: value for key, value in entry.items() if value is not None}
