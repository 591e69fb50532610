"""`baselevel` and `subsample`: do the runs that are not stored yet, then gather every score."""

import json
import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cf4cf_cli.algorithms.adapters.sources import Source, file_digest
from cf4cf_cli.baselevel.outcomes import RunResult
from cf4cf_cli.datasets.timeline import show_time
from cf4cf_cli.execution.executors import Stopped
from cf4cf_cli.execution.job import Job, TracedResult, metrics_version, score
from cf4cf_cli.execution.run_store import Stored
from cf4cf_cli.execution.scheduler import Scheduler, group_by_fold
from cf4cf_cli.execution.worker import Limits
from cf4cf_cli.study import lock
from cf4cf_cli.study.artifacts import table_of
from cf4cf_cli.study.config import StudyConfig
from cf4cf_cli.study.forecast import Forecast
from cf4cf_cli.study.plan import plan_runs
from cf4cf_cli.study.stages.base import Stage
from cf4cf_cli.study.stages.fetch import prepared_datasets
from cf4cf_cli.study.study import Study
from cf4cf_cli.wording import counted

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger(__name__)

_RUN = {"dataset": "str", "algorithm": "str", "fold": "int64"}
SCORE_COLUMNS = _RUN | {
    "metric": "str",
    "value": "float64",
    "standard_error": "float64",
    "new_users_value": "float64",
    "returning_users_value": "float64",
}
RECORD_COLUMNS = {
    "status": "str",
    "reason": "str",
    "fit_seconds": "float64",
    "eval_seconds": "float64",
    "test_users": "int64",
    "cold_users": "int64",
    "note": "str",
}
RUN_COLUMNS = (
    {"stage": "str"}
    | _RUN
    | RECORD_COLUMNS
    | {"test_start": "str", "test_end": "str", "tuned": "str", "learnt": "str", "key": "str"}
)


class Scoring(Stage):
    needs = ("fetch",)

    def __init__(self, name: str, table: str, sampled: bool) -> None:
        self.name, self._table, self._sampled = name, table, sampled

    def is_used(self, config: StudyConfig) -> bool:
        return config.tables is None and not (self._sampled and config.subsample is None)

    def plan(self, study: Study) -> list[Job]:
        """The runs on the datasets that have been fetched."""
        if self.name not in study.plans:
            datasets = prepared_datasets(study) if self.is_used(study.config) else {}
            study.plans[self.name] = plan_runs(study.config, datasets, self._sampled)
        return study.plans[self.name]

    def stored(self, study: Study, verify: bool = False) -> dict[str, Stored]:
        """The planned runs that are stored, but for those whose user's code has been edited since."""
        if verify or self.name not in study.surveys:
            runs, edited = {run.key: run for run in self.plan(study)}, _Sources().edited
            found = study.runs.survey(runs, verify)
            study.surveys[self.name] = {
                key: it for key, it in found.items() if not edited(runs[key], it.record)
            }
        return study.surveys[self.name]

    def finished(self, study: Study) -> Iterator[tuple[Job, RunResult]]:
        stored = self.stored(study)
        return ((run, stored[run.key].record) for run in self.plan(study) if run.key in stored)

    def inputs(self, study: Study) -> Any:
        stored = self.stored(study)
        runs = [
            (run.dataset, run.configuration.name, run.key, run.key in stored and stored[run.key].stamp)
            for run in self.plan(study)
        ]
        return runs, study.config.baselevel.metrics, metrics_version(), study.config.subsample is None

    def has_work(self, study: Study) -> bool:
        return any(_deserves_another_try(record, study) for _, record in self.finished(study))

    def make(self, study: Study) -> list[str]:
        stored = self.stored(study, verify=True)
        pending = {
            run.key: run
            for run in self.plan(study)
            if run.key not in stored or _deserves_another_try(stored[run.key].record, study)
        }
        if pending:
            self._do(study, list(pending.values()))
            stored |= study.runs.survey(pending)
        statuses = Counter(record.status for _, record in self.finished(study))
        tally = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
        log.info("%s: %s computed; in all %s", self.name, counted(len(pending), "run"), tally)
        return [study.write(self._table, self._scores(study)), study.write("runs", _runs_table(study))]

    def _do(self, study: Study, pending: list[Job]) -> None:
        plan, scheduler = self.plan(study), Scheduler(study.executor, _limits(study))
        done = len(plan) - len(pending)
        log.info("%s: %s to do, %s stored", self.name, counted(len(pending), "run"), f"{done:,}")
        study.executor.prepare({run.configuration.name: run.configuration for run in pending}.values())
        seconds = Forecast(plan, self.stored(study)).seconds
        # Longest first, so that no core is left with a long one at the end.
        groups = sorted(group_by_fold(pending), key=lambda group: -sum(map(seconds, group)))
        jobs = sum(host.slots for host in study.executor.hosts().values())
        lock.announce(study.store, jobs=jobs, runs_began=time.time())
        left, sources = Counter(run.dataset for run in pending), _Sources()
        with study.options.track(self.name, done, len(plan)) as advance, closing(scheduler):
            for run, record in scheduler.run(groups):
                if file := sources.edited(run, record):
                    raise Stopped(f"{file} changed during {run}, or is not the same on the worker")
                study.runs.put(run.key, record)
                advance()
                detail = record.reason or f"{record.seconds:.2f} s"
                log.debug("%s: %s: %s: %s", self.name, run, record.status, detail)
                left[run.dataset] -= 1
                if not left[run.dataset]:
                    log.debug("%s: %s is done; %s left", self.name, run.dataset, counted(left.total(), "run"))

    def _scores(self, study: Study) -> "pa.Table":
        metrics = study.config.baselevel.metrics
        rows = []
        for run, record in self.finished(study):
            if record.status != "ok":
                continue
            scores = record.scores if record.scored_with == metrics_version() else {}
            if missing := [name for name in metrics if name not in scores]:
                scores = scores | score(missing, study.runs.outcome(run.key))
            rows += [(run.dataset, run.configuration.name, run.fold, name, *scores[name]) for name in metrics]
        return table_of(rows, SCORE_COLUMNS)


BASELEVEL = Scoring("baselevel", "baselevel", sampled=False)
SUBSAMPLE = Scoring("subsample", "landmarkers", sampled=True)
SCORING_STAGES = (BASELEVEL, SUBSAMPLE)


class _Sources:
    """Users' files as they stand when each is first asked about."""

    def __init__(self) -> None:
        self._locate, self._digest = cache(Source.locate), cache(file_digest)

    def edited(self, run: Job, record: RunResult) -> Path | None:
        """A file that the run used, and that would not run in the same way now."""
        for source in record.sources if isinstance(record, TracedResult) else ():
            if self._digest(file := self._locate(source, run.folder)) != source.digest:
                return file
        return None


def _limits(study: Study) -> Limits:
    settings, most = study.config.baselevel, study.executor.most_memory()
    return Limits(settings.time_limit, min(settings.memory_limit or most, most))


def _deserves_another_try(record: RunResult, study: Study) -> bool:
    if record.status == "failed" and study.options.retry_failed:
        return True
    return record.limit is not None and getattr(_limits(study), str(record.cause)) > record.limit


def _runs_table(study: Study) -> "pa.Table":
    rows = [
        (
            stage.name,
            run.dataset,
            run.configuration.name,
            run.fold,
            *(getattr(record, column) for column in RECORD_COLUMNS),
            *(map(show_time, record.window) if record.window else ("", "")),
            *(json.dumps(figures) if figures else "" for figures in (record.tuned, record.learnt)),
            run.key,
        )
        for stage in SCORING_STAGES
        for run, record in stage.finished(study)
    ]
    return table_of(rows, RUN_COLUMNS)
