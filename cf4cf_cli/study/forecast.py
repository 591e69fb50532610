"""A guess at how long a run takes, from the runs that have finished."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from statistics import fmean

import numpy as np

from cf4cf_cli.datasets.events import Shape
from cf4cf_cli.execution.job import Job
from cf4cf_cli.execution.run_store import Stored
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.race.costs import CostModel, Workload

# Scoring this many cells of users × items takes about as long as fitting on one rating.
CELLS_PER_RATING = 1000
SECONDS_PER_RATING = 2e-6  # until some run has been timed
# The cost model can be wild far from the shapes that it has seen, so it needs a few, and is capped.
LEAST_SHAPES = 3
MOST_TIMES_PROPORTIONAL = 10

_SIZES = ("nusers", "nitems", "nratings")


class Forecast:
    """A run's seconds: what its algorithm took on data of that shape or, failing that, scaled from others.

    The largest datasets run first, and scaling down from them in proportion would be far too hopeful: an
    algorithm that caps the side of its matrix takes as long on a middling dataset as on a huge one.
    """

    def __init__(self, runs: Iterable[Job], stored: dict[str, Stored]) -> None:
        self._times: dict[str, dict[Shape, list[float]]] = defaultdict(lambda: defaultdict(list))
        self._seconds: dict[str | None, float] = defaultdict(float)  # by algorithm, and under None of all
        self._work: dict[str | None, float] = defaultdict(float)
        self._modelled: dict[Shape, dict[str, float]] = {}
        for run in runs:
            if run.key in stored and (record := stored[run.key].record).status == "ok":
                self._times[run.configuration.name][run.shape].append(record.seconds)
                for group in (run.configuration.name, None):
                    self._seconds[group] += record.seconds
                    self._work[group] += _work(run)

    @property
    def is_informed(self) -> bool:
        return bool(self._times)

    def seconds(self, run: Job) -> float:
        name, shape = run.configuration.name, run.shape
        times = self._times.get(name, {})
        if shape in times:
            return fmean(times[shape])
        group = name if times else None
        rate = self._seconds[group] / self._work[group] if self.is_informed else SECONDS_PER_RATING
        proportional = rate * _work(run)
        if len(times) < LEAST_SHAPES:
            return proportional
        if shape not in self._modelled:
            seconds = self._model.seconds(Workload.of(dict(zip(_SIZES, shape, strict=True))))
            self._modelled[shape] = dict(zip(self._times, seconds.tolist(), strict=True))
        return min(self._modelled[shape][name], MOST_TIMES_PROPORTIONAL * proportional)

    @cached_property
    def _model(self) -> CostModel:
        shapes = sorted({shape for times in self._times.values() for shape in times})
        seconds = np.array(
            [[[fmean(times.get(shape, [np.nan]))] for times in self._times.values()] for shape in shapes]
        )
        names, gaps = np.array([str(shape) for shape in shapes]), np.full_like(seconds, np.nan)
        timed = Knowledge(
            metric="",
            higher_is_better=True,
            ranks_only=False,
            algorithms=tuple(self._times),
            features=_SIZES,
            datasets=names,
            families=names,
            fold_scores=gaps,
            fold_errors=gaps,
            fold_seconds=seconds,
            landmarkers=gaps[..., 0],
            landmarker_seconds=gaps[..., 0],
            metafeatures=np.array(shapes, float),
        )
        return CostModel(timed)


def _work(run: Job) -> float:
    users, items, ratings = run.shape
    ranked_users = min(users, run.protocol.max_test_users or users) if run.protocol.task == "ranking" else 0
    return ratings + ranked_users * items / CELLS_PER_RATING
