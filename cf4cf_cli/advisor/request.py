"""What a user asks of the advisor, or of a comparison."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.baselevel import metrics
from cf4cf_cli.baselevel.protocol import Positives
from cf4cf_cli.datasets.splits import MAX_WINDOWS
from cf4cf_cli.datasets.timeline import Period, Time
from cf4cf_cli.errors import InputError
from cf4cf_cli.execution.machine import usable_cpus
from cf4cf_cli.settings import Settings
from cf4cf_cli.units import parse_duration

SplitChoice = Literal["auto", "random", "kfold", "holdout", "temporal", "rolling", "leave-last-out", "given"]
_USUAL_CUTOFF = 10


def _seconds(given: Any) -> float:
    return 0.0 if given == 0 or given in ("0", "0s") else parse_duration(given)


def _one_or_several(given: Any) -> Any:
    return () if given is None else [given] if isinstance(given, str) else given


class TestRequest(Settings):
    """How a user's data is to be tested."""

    task: Task | None = None  # by default that of the metrics or of the knowledge, else ranking
    metric: Annotated[
        tuple[metrics.MetricName, ...], BeforeValidator(_one_or_several)
    ] = ()  # the first decides
    split: SplitChoice = "auto"
    test_fraction: float | None = Field(None, gt=0, lt=1)
    cut: Time | None = None
    horizon: Period | None = None
    windows: int | None = Field(None, ge=1, le=MAX_WINDOWS)  # that are tested
    positives: Positives = "liked"
    exclude_seen: bool = True
    max_test_users: int | None = Field(None, ge=5)
    seed: int = Field(1, ge=0)
    jobs: int = Field(default_factory=usable_cpus, ge=1, le=4096)

    @property
    def asked_task(self) -> Task | None:
        return self.task or next(map(metrics.task_of, self.metric), None)

    def metrics_for(self, task: Task) -> list[str]:
        """Those asked for, or the default. Coverage and novelty stand beside any accuracy of lists."""
        names = list(self.metric or [metrics.DEFAULT_METRIC[task]])
        if task == "ranking":
            cutoff = min(metrics.parse(names[0])[1] or _USUAL_CUTOFF, 100)
            asked = {name.partition("@")[0] for name in names}
            names += [f"{name}@{cutoff}" for name in ("coverage", "novelty") if name not in asked]
        return list(dict.fromkeys(names))

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        for name in self.metric:
            if metrics.task_of(name) != self.asked_task:
                raise InputError(f"{name} is no metric of the {self.asked_task} task; change one of the two")
        if self.metric and not metrics.parse(self.metric[0])[0].is_accuracy:
            raise InputError(
                f"random lists would win by {self.metric[0]}, so put a metric of accuracy first, "
                "such as ndcg@10"
            )
        if self.cut and self.test_fraction:
            raise InputError("--cut and --test-fraction both say where the test starts; keep one")
        return self


class Request(TestRequest):
    folds: int = Field(5, ge=2, le=20)  # for the trials of a random split
    budget: Annotated[float, BeforeValidator(_seconds)] | None = None  # seconds of wall time
    selector: str = "race"
    knowledge: Path | None = None  # a study's results folder, in place of the bundled one
