"""What every stage has in common."""

from abc import ABC, abstractmethod
from typing import Any, Literal

from cf4cf_cli import __version__
from cf4cf_cli.hashing import digest
from cf4cf_cli.study import lock
from cf4cf_cli.study.config import StudyConfig
from cf4cf_cli.study.study import Study

State = Literal["done", "stale", "missing", "unused"]


class Stage(ABC):
    name: str
    needs: tuple[str, ...] = ()  # every stage that must be done first

    def is_used(self, config: StudyConfig) -> bool:
        return True

    @abstractmethod
    def inputs(self, study: Study) -> Any:
        """JSON values that change whenever the outputs would. The stages in `needs` are done."""

    @abstractmethod
    def make(self, study: Study) -> list[str]:
        """Write the outputs, and give their names in the study's folder."""

    def has_work(self, study: Study) -> bool:
        """Whether there is something to try again although the stage is done."""
        return False

    def state(self, study: Study, needs_are_done: bool = True) -> State:
        if not self.is_used(study.config):
            return "unused"
        if needs_are_done and study.manifest.is_current(self.name, self._digest(study)):
            return "done"
        return "stale" if study.manifest.outputs(self.name) else "missing"

    def update(self, study: Study) -> bool:
        """Bring the outputs up to date, and tell whether that took any work."""
        state = self.state(study)
        if state == "unused":
            if study.manifest.outputs(self.name):
                study.manifest.record(self.name, "", [])
            return False
        if state == "done" and not study.options.force and not self.has_work(study):
            return False
        lock.announce(study.store, stage=self.name)
        outputs = self.make(study)
        study.manifest.record(self.name, self._digest(study), outputs)
        return True

    def _digest(self, study: Study) -> str:
        return digest(__version__, self.inputs(study))
