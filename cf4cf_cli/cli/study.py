"""What the commands on a study share: their options, its lock and log, and the wording of its problems."""

import logging
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cf4cf_cli.cli.main import EXIT_BUSY, EXIT_OTHER, Failure
from cf4cf_cli.errors import InputError, explain
from cf4cf_cli.wording import counted

if TYPE_CHECKING:
    from cf4cf_cli.study.pipeline import Pipeline
    from cf4cf_cli.study.progress import Problem
    from cf4cf_cli.study.study import Study

log = logging.getLogger(__name__)

MAX_LOG_BYTES = 10_000_000
PROBLEMS_SHOWN = 10
_FOLDER = click.Path(file_okay=False, path_type=Path)


def config_option(**settings: Any) -> Any:
    settings = {"help": "The study's YAML file."} | settings
    return click.option(
        "-c", "--config", type=click.Path(dir_okay=False, path_type=Path), required=True, **settings
    )


_SHARED = [
    click.option("--results", type=_FOLDER, default="results", show_default=True, help="Holds each study."),
    click.option("--data", type=_FOLDER, default="data", show_default=True, help="Holds the downloads."),
    click.option(
        "--mirror",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        envvar="CF4CF_MIRROR",
        show_envvar=True,
        help="Has the catalogue's files, as NAME/FILE; saves downloading them.",
    ),
    click.option("--set", "overrides", multiple=True, metavar="KEY.PATH=VALUE", help="Override the config."),
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(1, 4096),
        metavar="N",
        help="Runs at a time.  [default: the cores]",
    ),
    click.option("-q", "--quiet", is_flag=True, help="Print nothing unless something goes wrong."),
    click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
]


def study_options(*more: Any, config: Any = None) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        for option in reversed([config or config_option(), *_SHARED, *more]):
            function = option(function)
        return function

    return decorate


def open_study(config: Path, overrides: tuple[str, ...], **options: Any) -> "Study":
    # Runs are single-threaded, so BLAS need not start a thread for each core in each worker.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    from cf4cf_cli.study.config import load_config
    from cf4cf_cli.study.study import Options, Study

    given = {name: value for name, value in options.items() if value is not None}
    return Study(load_config(config, overrides), Options(**given))


def pipeline_of(study: "Study") -> "Pipeline":
    from cf4cf_cli.study.pipeline import Pipeline

    return Pipeline(study, _write_report)


def _write_report(name: str, tables: dict[str, Any], folder: Path) -> None:
    from cf4cf_cli.report.study_report import write_report

    write_report(name, tables, folder)


@contextmanager
def holding(study: "Study", quiet: bool) -> Iterator[None]:
    """Lock the study and keep its log. However the block ends, no worker is left and the user is told why."""
    from cf4cf_cli.execution.executors import Stopped
    from cf4cf_cli.study.lock import Busy

    carry_on = "Finished runs are stored, and the same command carries on from them."
    try:
        with study.held(), _logging_to(study.log_file, quiet):
            log.debug("started: cf4cf %s", shlex.join(sys.argv[1:]))
            try:
                yield
            except BaseException as error:
                log.debug(
                    "stopped: %r", error, exc_info=not isinstance(error, InputError | KeyboardInterrupt)
                )
                raise
            log.debug("ended")
    except Busy as error:
        raise Failure(f"the study {study.config.name} is held by {error}", EXIT_BUSY) from None
    except KeyboardInterrupt:
        raise Failure(f"interrupted. {carry_on}", EXIT_OTHER) from None
    except BrokenPipeError:
        raise
    except (Stopped, OSError) as error:
        raise Failure(f"{explain(error)}\n{carry_on}", EXIT_OTHER) from None


class _BarSafeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        try:
            tqdm.write(self.format(record), file=sys.stderr)
        except OSError:
            self.handleError(record)


@contextmanager
def _logging_to(file: Path, quiet: bool) -> Iterator[None]:
    """Send every message to the log file, and the main ones to stderr."""
    if file.exists() and file.stat().st_size > MAX_LOG_BYTES:
        file.replace(file.with_name(f"{file.name}.1"))
    to_file = logging.FileHandler(file, encoding="utf-8", errors="backslashreplace")
    to_file.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    root, own = logging.getLogger(), logging.getLogger("cf4cf_cli")
    own.setLevel(logging.DEBUG)
    own.handlers = [_BarSafeHandler(logging.WARNING if quiet else logging.INFO)]
    # Libraries' warnings go to the file alone, so that a quiet run is quiet.
    root.addHandler(to_file)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # a full disk or a closed terminal is no reason for a traceback
    try:
        yield
    finally:
        own.handlers = []
        root.removeHandler(to_file)
        logging.captureWarnings(False)
        with suppress(OSError):
            to_file.close()


def problem_lines(found: list["Problem"]) -> list[str]:
    """A few lines on runs that all failed, or were all skipped."""
    if not found:
        return []
    lines = [f"{counted(sum(len(it.folds) for it in found), 'run')} {found[0].status}:"]
    groups: dict[tuple[str, str, str], list[Problem]] = {}
    for problem in found:  # figures aside, a reason is often the same for every fold and algorithm
        gist = "".join(letter for letter in problem.reason if not letter.isdigit())
        groups.setdefault((problem.stage, problem.dataset, gist), []).append(problem)
    for (stage, dataset, _), group in list(groups.items())[:PROBLEMS_SHOWN]:
        names = list(dict.fromkeys(problem.algorithm for problem in group))
        who = ", ".join(names) if len(names) <= 3 else f"{len(names)} algorithms"
        runs = counted(sum(len(problem.folds) for problem in group), "run")
        lines.append(f"  {stage}: {who} on {dataset} ({runs}): {' '.join(group[0].reason.split())}")
    if len(groups) > PROBLEMS_SHOWN:
        lines.append("  and more; `cf4cf status --json` lists them all")
    return lines
