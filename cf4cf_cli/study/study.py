"""`Study`: a config, the folder of its results, and the means to work on it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cf4cf_cli.errors import InputError
from cf4cf_cli.execution.executors import Executor, LocalExecutor
from cf4cf_cli.execution.machine import usable_cpus
from cf4cf_cli.execution.prepared import Prepared
from cf4cf_cli.execution.run_store import RunStore, Stored
from cf4cf_cli.files import PARTIAL, files_in, naming_errors, remove
from cf4cf_cli.study import lock
from cf4cf_cli.study.artifacts import is_table, read_table, write_table
from cf4cf_cli.study.config import StudyConfig
from cf4cf_cli.study.folder import LOG, Manifest, claim
from cf4cf_cli.study.plan import PlannedRun

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# Given a title, the steps done and their total, it yields a function to call after each further step.
Tracker = Callable[[str, int, int], AbstractContextManager[Callable[[], object]]]


@contextmanager
def untracked(title: str, done: int, total: int) -> Iterator[Callable[[], object]]:
    yield lambda: None


@dataclass(frozen=True)
class Options:
    """Where and how a study runs. None of this changes a score."""

    results: Path = Path("results")
    data: Path = Path("data")
    mirror: Path | None = None
    jobs: int = field(default_factory=usable_cpus)
    memory: int | None = None  # bytes, for all local runs together
    scheduler: str | None = None  # the address of a Dask scheduler
    retry_failed: bool = False
    force: bool = False  # redo a stage that is up to date; stored runs are still used
    download_bars: bool = False
    track: Tracker = untracked


class Study:
    """A view for one command: what it learns of the folder, it remembers."""

    def __init__(self, config: StudyConfig, options: Options) -> None:
        self.config, self.options = config, options
        self.folder = (options.results / config.name).absolute()
        self.store = self.folder / "store"
        self.log_file = self.folder / LOG
        self.runs = RunStore(self.store / "runs")
        self.prepared: dict[str, Prepared | None] = {}  # by dataset
        self.plans: dict[str, list[PlannedRun]] = {}  # by stage
        self.surveys: dict[str, dict[str, Stored]] = {}  # by stage

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest(self.folder)

    @cached_property
    def executor(self) -> Executor:
        if self.options.scheduler is None:
            return LocalExecutor(self.options.jobs, self.options.memory, self.log_file)
        from cf4cf_cli.execution.cluster import ClusterExecutor

        return ClusterExecutor(self.options.scheduler)

    @contextmanager
    def held(self) -> Iterator[None]:
        """The sole right to write. Raises `lock.Busy` if another process has it."""
        claim(self.folder)
        with lock.holding(self.store), closing(self.executor):
            yield

    def write(self, name: str, table: "pd.DataFrame | pa.Table") -> str:
        path = self.folder / f"{name}.parquet"
        if path.exists() and path.name not in self.manifest.checksums and not is_table(path):
            raise InputError(f"{path} is not a study's table, and the study has one of that name; move it")
        write_table(path, table, self.config.resolved)
        return path.name

    def write_files(self, writer: Callable[[Path], None]) -> list[str]:
        """Let `writer` fill an empty folder, and move its files one by one into the study's.

        So whatever the user keeps among them stays.
        """
        draft = self.store / f".draft{PARTIAL}"
        remove(draft)
        try:
            with naming_errors(self.folder):
                draft.mkdir()
                writer(draft)
            names = [file.relative_to(draft).as_posix() for file in files_in(draft)]
            for name in names:
                (self.folder / name).parent.mkdir(exist_ok=True)
                (draft / name).replace(self.folder / name)
            return names
        finally:
            remove(draft)

    def table_files(self, *stages: str) -> list[str]:
        outputs = (name for stage in stages for name in self.manifest.outputs(stage))
        return [name for name in dict.fromkeys(outputs) if name.endswith(".parquet")]

    def read(self, *stages: str) -> dict[str, "pd.DataFrame"]:
        """The tables that these stages wrote, by name."""
        return {Path(name).stem: read_table(self.folder / name) for name in self.table_files(*stages)}
