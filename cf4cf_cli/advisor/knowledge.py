"""What the advisor knows beforehand: the bundled results, or those of a user's own study."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from cf4cf_cli.algorithms.base import Task
from cf4cf_cli.baselevel.configuration import Configuration
from cf4cf_cli.datasets.splits import Sample
from cf4cf_cli.errors import InputError, unknown
from cf4cf_cli.metalevel.knowledge import Knowledge
from cf4cf_cli.metalevel.metamodel import MANIFEST, load_metamodel
from cf4cf_cli.metalevel.selectors import SELECTORS, Selector
from cf4cf_cli.metalevel.tables import StudyTables
from cf4cf_cli.study.artifacts import read_metadata, read_table
from cf4cf_cli.study.published import BUNDLED_FOLDER

_ENTRY_KEYS = ("name", "use", "params", "tune", "fallback")


@dataclass(frozen=True, eq=False)
class KnowledgeBase:
    folder: Path
    task: Task
    portfolio: dict[str, Configuration]
    tables: StudyTables
    sample: Sample  # on which its landmarkers ran
    is_temporal: bool
    exclude_seen: bool
    _knowledge: dict[tuple[str, str | None], Knowledge] = field(default_factory=dict, init=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """From a study's results folder. A user's own algorithms are looked for in the working folder."""
        folder = folder.absolute().parent if (folder / MANIFEST).exists() else folder
        config = read_metadata(folder / "baselevel.parquet")["config"]
        if config.get("tables"):
            raise InputError(
                f"{folder} holds imported tables, whose algorithms cannot be run; name another study"
            )
        settings = config["baselevel"]
        portfolio = {
            entry["name"]: Configuration(**{key: entry.get(key) for key in _ENTRY_KEYS}, folder=Path.cwd())
            for entry in settings["algorithms"]
        }
        tables = {
            name: read_table(folder / f"{name}.parquet")
            for name in ("datasets", "baselevel", "metafeatures", "runs")
        }
        if (landmarkers := folder / "landmarkers.parquet").exists():
            tables["landmarkers"] = read_table(landmarkers)
        if tables["baselevel"].empty:
            raise InputError(f"{folder} has no finished run to learn from; see `cf4cf status`")
        return cls(
            folder,
            settings["task"],
            portfolio,
            StudyTables(**tables),
            Sample(**config["subsample"] or {}),
            settings["split"]["kind"] in ("temporal", "rolling"),
            settings["exclude_seen"],
        )

    @classmethod
    def bundled(cls, task: Task, is_temporal: bool = False, has_repeats: bool = False) -> Self:
        in_time = "temporal-repeats" if has_repeats else "temporal"
        name = in_time if task == "ranking" and is_temporal else task
        return cls.load(BUNDLED_FOLDER / name)

    def nearest_metric(self, metric: str) -> str:
        """`metric` if the study has it, else the same at another cutoff, or else the study's first."""
        family = metric.partition("@")[0] + "@" * ("@" in metric)
        return min(self.tables.metrics, key=lambda known: (known != metric, not known.startswith(family)))

    def about(self, metric: str, timed: Literal["fit", "eval"] | None = None) -> Knowledge:
        """On the nearest metric. With `timed`, as if the runs had taken only that part of their time."""
        if (metric, timed) not in self._knowledge:
            tables = self.tables
            if timed and tables.runs is not None:
                other = "eval_seconds" if timed == "fit" else "fit_seconds"
                tables = replace(tables, runs=tables.runs.assign(**{other: 0.0}), landmarkers=None)
            self._knowledge[metric, timed] = tables.knowledge(self.nearest_metric(metric))
        return self._knowledge[metric, timed]

    def selector(self, name: str, metric: str) -> Selector:
        """As `meta-train` tuned it under that name, if the study has a metamodel; else at its defaults."""
        metric, folder = self.nearest_metric(metric), self.folder / "metamodel"
        trained = load_metamodel(folder).choices.get(metric, {}) if (folder / MANIFEST).exists() else {}
        if name not in trained and name not in SELECTORS:
            raise unknown("selector", name, dict.fromkeys([*trained, *SELECTORS]))
        choice = trained.get(name, {"use": name, "params": {}})
        if "obstacle" in choice and name == "race":  # what stops a replay does not stop real trials
            return SELECTORS[name]()
        if "obstacle" not in choice:
            selector = SELECTORS[choice["use"]].model_validate(choice["params"])
            if "trials" in selector.needs or not (obstacle := selector.obstacle(self.about(metric))):
                return selector
        raise InputError(
            f"the selector {name} cannot work with this knowledge, as {choice.get('obstacle') or obstacle}"
        )
