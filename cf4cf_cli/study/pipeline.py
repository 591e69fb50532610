"""The stages in their order: running some of them, and telling the state of all."""

import logging
import time
from collections.abc import Iterable
from typing import NamedTuple

from cf4cf_cli.study.stages.base import Stage, State
from cf4cf_cli.study.stages.fetch import Fetch
from cf4cf_cli.study.stages.meta import Evaluate, Metafeatures, MetaTrain, Report, ReportWriter
from cf4cf_cli.study.stages.scoring import BASELEVEL, SUBSAMPLE
from cf4cf_cli.study.study import Study
from cf4cf_cli.units import show_duration

log = logging.getLogger(__name__)


class NotReady(Exception):
    """A stage's input is missing or stale."""

    def __init__(self, needed: str, state: State) -> None:
        super().__init__(needed, state)
        self.needed, self.state = needed, state


class StageResult(NamedTuple):
    stage: str
    outcome: str  # written, up to date or unused
    outputs: list[str]  # files and folders, in the study's folder


class Pipeline:
    def __init__(self, study: Study, write_report: ReportWriter) -> None:
        self._study = study
        stages = [
            Fetch(),
            BASELEVEL,
            SUBSAMPLE,
            Metafeatures(),
            MetaTrain(),
            Evaluate(),
            Report(write_report),
        ]
        self.stages: dict[str, Stage] = {stage.name: stage for stage in stages}

    def states(self, names: Iterable[str] | None = None) -> dict[str, State]:
        """`names` are in order, and hold all that they need."""
        states: dict[str, State] = {}
        for name in self.stages if names is None else names:
            stage = self.stages[name]
            states[name] = stage.state(
                self._study, all(states[it] in ("done", "unused") for it in stage.needs)
            )
        return states

    def run_all(self) -> list[StageResult]:
        return [self._update(stage) for stage in self.stages.values()]

    def run_one(self, name: str) -> StageResult:
        states = self.states(self.stages[name].needs)
        for needed, state in states.items():
            if state == "unused":
                self.stages[needed].update(self._study)  # clears what it made under an earlier config
            elif state != "done":
                raise NotReady(needed, state)
        return self._update(self.stages[name])

    def _update(self, stage: Stage) -> StageResult:
        start = time.monotonic()
        if stage.update(self._study):
            log.debug("%s: finished in %s", stage.name, show_duration(time.monotonic() - start))
            outcome = "written"
        else:
            outcome = "up to date" if stage.is_used(self._study.config) else "unused"
        entries = (name.partition("/")[0] for name in self._study.manifest.outputs(stage.name))
        return StageResult(stage.name, outcome, list(dict.fromkeys(entries)))
