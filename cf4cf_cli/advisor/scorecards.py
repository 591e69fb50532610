"""Runs on the test rows, turned into the figures that advice and comparisons show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cf4cf_cli.advisor.trials import Entrant
from cf4cf_cli.baselevel.estimates import Estimate, UserScores
from cf4cf_cli.baselevel.metrics import is_by_user
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.timeline import DAY, Timeline, round_period, show_time

if TYPE_CHECKING:
    import pandas as pd

_ACTIVITY_STEPS = 120


@dataclass(frozen=True)
class Answer:
    """What advice and a comparison share. `per_user()` gives a table of each test user's scores."""

    per_user: Callable[[], "pd.DataFrame"] | None = field(
        default=None, repr=False, compare=False, kw_only=True
    )

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        answer = asdict(replace(self, per_user=None))
        del answer["per_user"]
        return answer


@dataclass(frozen=True)
class WindowScore:
    """The window holds the times from `start` up to but not including `end`, in UTC."""

    start: str
    end: str
    users: int
    new_users: int
    score: float | None  # None if no user had anything to test


@dataclass(frozen=True)
class Segment:
    """The new users, who had nothing to train on, or the returning ones."""

    users: int
    share: float  # of the test, in which a user counts once for each window
    score: Estimate | None


@dataclass(frozen=True)
class Scorecard:
    score: Estimate  # on the first metric, as are the segments and the windows
    metrics: dict[str, Estimate]
    test_users: int
    new_users: Segment
    returning_users: Segment
    windows: list[WindowScore]  # oldest first; none in a split that is not by calendar time

    @classmethod
    def of(cls, entrant: Entrant, metrics: Sequence[str]) -> "Scorecard | None":
        if not entrant.folds or entrant.failure:
            return None
        scores = entrant.scores(metrics[0])
        estimates = {name: entrant.scores(name).estimate() for name in metrics}
        new, returning = (_segment(scores.among(it), len(scores)) for it in (scores.is_new, ~scores.is_new))
        return cls(
            estimates[metrics[0]], estimates, scores.n_users, new, returning, windows_of(entrant, metrics[0])
        )


def windows_of(entrant: Entrant, metric: str) -> list[WindowScore]:
    return [
        WindowScore(
            show_time(run.window[0]),
            show_time(run.window[1]),
            run.test_users,
            run.cold_users,
            entrant.scores(metric, [fold]).value if run.outcome else None,
        )
        for fold, run in sorted(entrant.runs.items(), reverse=True)
        if run.window
    ]


def per_user_table(entrants: Mapping[str, Entrant], metrics: Sequence[str], events: Events) -> "pd.DataFrame":
    """A row for each name, window and test user, with a column for each metric but coverage."""
    import pandas as pd

    names = [name for name in metrics if is_by_user(name)]
    parts = [
        pd.DataFrame(
            {
                "user": events.user_ids.take(run.outcome.users).to_pandas(),
                "recommender": name,
                "window": show_time(run.window[0]) if run.window else "",
                "is_new": run.outcome.is_new,
            }
            | {metric: entrant.scores(metric, [fold]).values for metric in names}
        )
        for name, entrant in entrants.items()
        for fold, run in sorted(entrant.runs.items(), reverse=True)
        if run.outcome
    ]
    return (
        pd.concat(parts, ignore_index=True)
        if parts
        else pd.DataFrame(columns=["user", "recommender", "window", "is_new", *names])
    )


def _segment(scores: UserScores, total: int) -> Segment:
    return Segment(scores.n_users, len(scores) / total, scores.estimate() if len(scores) else None)


def activity(times: np.ndarray, horizon: int) -> dict[str, list]:
    """For drawing: the number of `rows` between each two `edges`. Stray dates are left out."""
    timeline, start = Timeline(times, horizon), int(np.quantile(times, 0.002, method="lower"))
    step = round_period((timeline.now - start) / _ACTIVITY_STEPS, least=timeline.resolution)
    edges = np.arange(start - start % min(step, DAY), timeline.now + step + 1, step)
    rows = np.bincount(np.searchsorted(edges, times, "right"), minlength=len(edges) + 1)[1:-1]
    return {"edges": list(map(show_time, edges.tolist())), "rows": rows.tolist()}
