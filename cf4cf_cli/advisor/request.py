"""What a user asks of the advisor."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.baselevel.metrics import MetricName, parse
from cf4cf_cli.baselevel.protocol import Positives
from cf4cf_cli.errors import InputError, unknown
from cf4cf_cli.metalevel.selectors import SELECTORS
from cf4cf_cli.settings import Settings
from cf4cf_cli.units import parse_duration

DEFAULT_BUDGET = 45.0
PATIENCE, PATIENCE_ROWS = 6.0, 100_000


def _seconds(given: Any) -> float:
    return 0.0 if given == 0 or given in ("0", "0s") else parse_duration(given)


class Request(Settings):
    task: Task | None = None  # by default that of the metric or of the knowledge, else ranking
    metric: MetricName | None = None
    split: Literal["auto", "random", "kfold", "holdout", "temporal", "leave-last-out", "given"] = "auto"
    test_fraction: float = Field(0.1, gt=0, lt=1)  # of the rows, set aside for the final score
    folds: int = Field(5, ge=2, le=20)  # of the other rows, for the trials of a random split
    positives: Positives = "liked"
    exclude_seen: bool = True
    max_test_users: int | None = Field(None, ge=5)  # by default, as many as the catalogue's size allows
    budget: Annotated[float, BeforeValidator(_seconds)] | None = None  # seconds of wall time
    selector: str = "race"
    knowledge: Path | None = None  # a study's results folder, in place of the bundled one
    seed: int = Field(1, ge=0)

    @property
    def seconds(self) -> float:
        return DEFAULT_BUDGET if self.budget is None else self.budget

    def patience(self, rows: int) -> float:
        """The CPU seconds that runs may take. With no budget given, a small file gets a quick answer."""
        return PATIENCE * max(1, rows / PATIENCE_ROWS) if self.budget is None else float("inf")

    @field_validator("selector")
    @classmethod
    def _check_selector(cls, name: str) -> str:
        if name not in SELECTORS:
            raise unknown("selector", name, SELECTORS)
        return name

    @field_validator("metric")
    @classmethod
    def _check_metric(cls, name: str | None) -> str | None:
        if name and parse(name)[0] is parse("coverage@1")[0]:
            raise InputError("random lists have the best coverage, so choose by accuracy, such as by ndcg@10")
        return name
