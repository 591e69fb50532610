"""`cf4cf run`, and the command for each stage. They differ only in their help and their options."""

import json
import logging
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cf4cf_cli.cli.main import EXIT_FAILED_RUNS, Failure
from cf4cf_cli.cli.study import holding, open_study, pipeline_of, problem_lines, study_options
from cf4cf_cli.errors import InputError

if TYPE_CHECKING:
    from cf4cf_cli.study.pipeline import StageResult
    from cf4cf_cli.study.progress import Problem
    from cf4cf_cli.study.study import Study

log = logging.getLogger(__name__)

STAGE_COMMANDS: dict[str, click.Command] = {}


def _size(context: click.Context, parameter: click.Parameter, given: str | None) -> int | None:
    from cf4cf_cli.units import parse_size

    try:
        return None if given is None else parse_size(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


_FORCE = click.option("--force", is_flag=True, help="Do it although it is up to date. Stored runs are kept.")
_RUNNING = [
    click.option(
        "--memory", callback=_size, metavar="SIZE", help="For all local runs together, such as 8GB."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Do the runs on this Dask cluster."),
    click.option("--retry-failed", is_flag=True, help="Redo the runs that failed."),
]


def _stage_command(*options: Any) -> Callable[[Callable[[], None]], None]:
    """Make the command for the stage that a function is named after, with its docstring as the help."""

    def register(described: Callable[[], None]) -> None:
        name = described.__name__.replace("_", "-")

        @click.command(name, help=described.__doc__)
        @study_options(*options, _FORCE)
        def command(**given: Any) -> None:
            _run_stage(None if name == "run" else name, **given)

        STAGE_COMMANDS[name] = command

    return register


@_stage_command(*_RUNNING)
def run() -> None:
    """Run every stage that is not up to date, from fetch to report.

    It may be stopped at any moment: the same command carries on from the runs that had finished.

    \b
    Examples:
      cf4cf run -c study.yaml
      cf4cf run -c study.yaml --quiet --jobs 2 --memory 8GB
    """


@_stage_command()
def fetch() -> None:
    """Get, verify and clean the datasets, or import published tables.

    Writes datasets.parquet. A file is read again only after it changes.

    \b
    Examples:
      cf4cf fetch -c study.yaml
      cf4cf fetch -c configs/cf4cf-2018.yaml --mirror /srv/datasets
    """


@_stage_command(*_RUNNING)
def baselevel() -> None:
    """Cross-validate each algorithm on each dataset.

    Writes baselevel.parquet and runs.parquet. Runs that are stored are not done again.

    \b
    Examples:
      cf4cf baselevel -c study.yaml --jobs 4
      cf4cf baselevel -c study.yaml --set baselevel.split.folds=5
    """


@_stage_command(*_RUNNING)
def subsample() -> None:
    """Cross-validate each algorithm on a sample of each dataset.

    Writes landmarkers.parquet and runs.parquet. Runs that are stored are not done again.

    \b
    Example:
      cf4cf subsample -c study.yaml --set subsample.fraction=0.3
    """


@_stage_command()
def metafeatures() -> None:
    """Describe each dataset.

    Writes metafeatures.parquet.

    \b
    Example:
      cf4cf metafeatures -c study.yaml
    """


@_stage_command()
def meta_train() -> None:
    """Fit the selectors on all datasets.

    Writes the folder metamodel.

    \b
    Example:
      cf4cf meta-train -c study.yaml
    """


@_stage_command()
def evaluate() -> None:
    """Judge the selectors on held-out datasets, and print a summary.

    Writes predictions.parquet, evaluation.parquet and the tables that sum them up.

    \b
    Example:
      cf4cf evaluate -c study.yaml --set evaluate.holdout=family
    """


@_stage_command()
def report() -> None:
    """Write one self-contained page on the study, and its figures as files.

    Writes report.html and the folder figures.

    \b
    Example:
      cf4cf report -c study.yaml
    """


def _run_stage(stage: str | None, quiet: bool, as_json: bool, **options: Any) -> None:
    """Bring one stage up to date or, given None, all."""
    if sys.stderr.isatty() and not quiet:
        options |= {"track": _progress_bar, "download_bars": True}
    study = open_study(**options)
    from cf4cf_cli.study.pipeline import NotReady
    from cf4cf_cli.study.progress import problems
    from cf4cf_cli.study.stages.fetch import skipped_datasets
    from cf4cf_cli.study.stages.scoring import SCORING_STAGES

    with holding(study, quiet):
        pipeline = pipeline_of(study)
        try:
            steps = [pipeline.run_one(stage)] if stage else pipeline.run_all()
        except NotReady as error:
            again = _repeated_options(options)
            raise InputError(
                f"{stage} needs the results of {error.needed}, which are {error.state}; "
                f"run `cf4cf {error.needed} {again}`, or `cf4cf run {again}` for every stage"
            ) from None
        skipped = skipped_datasets(study)
        if skipped and stage not in (None, "fetch"):  # which has said so itself
            log.warning("%s: going on without %s; `cf4cf fetch` says why", stage, ", ".join(skipped))
        found = problems(study, [it for it in SCORING_STAGES if stage in (None, it.name)])
        if as_json or not quiet:
            _print_result(study, steps, found, skipped, as_json)
    if failed := [problem for problem in found if problem.status == "failed"]:
        remedy = f"`--retry-failed` redoes them; see {study.log_file}"
        raise Failure("\n".join([*problem_lines(failed), remedy]), EXIT_FAILED_RUNS)


@contextmanager
def _progress_bar(title: str, done: int, total: int) -> Iterator[Callable[[], object]]:
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # no thread, since workers are forked
    # The longest runs come first, so tqdm's guess of the time left would mislead; `status` has a better one.
    layout = "{desc} {bar} {n:,}/{total:,} [{elapsed}]"
    with tqdm(desc=title, initial=done, total=total, bar_format=layout, miniters=1, leave=False) as shown:
        yield shown.update


def _repeated_options(options: dict[str, Any]) -> str:
    words = ["-c", str(options["config"])]
    for name in ("results", "data", "mirror"):
        if options[name] not in (None, Path(name)):
            words += [f"--{name}", str(options[name])]
    return shlex.join(words + [word for override in options["overrides"] for word in ("--set", override)])


def _print_result(
    study: "Study", steps: list["StageResult"], found: list["Problem"], skipped: list[str], as_json: bool
) -> None:
    results = (
        study.read("fetch", "baselevel", "evaluate")
        if any(step.stage == "evaluate" for step in steps)
        else None
    )
    if results:  # only then is pandas needed
        from cf4cf_cli.cli.summary import summarise, summary_json
    if as_json:
        described = {
            "name": study.config.name,
            "folder": str(study.folder),
            "stages": [step._asdict() for step in steps],
            "problems": [problem._asdict() for problem in found],
            "skipped_datasets": skipped,
        }
        click.echo(json.dumps(described | (summary_json(results) if results else {}), indent=2))
        return
    if results:
        click.echo(summarise(results) + "\n")
    for line in problem_lines([problem for problem in found if problem.status == "skipped"]):
        click.echo(line)
    folder = study.options.results / study.config.name
    if steps[-1].stage == "report":
        is_new = any(step.outcome == "written" for step in steps)
        click.echo(f"Report: {folder / 'report.html'}{'' if is_new else ' (everything is up to date)'}")
        return
    click.echo(f"In {folder}:")
    for step in steps:
        named = ", ".join(step.outputs[:2]) + f" and {len(step.outputs) - 2} more" * (len(step.outputs) > 2)
        click.echo(f"  {step.stage:<13} {step.outcome:<11} {named}".rstrip())
