"""What `run` and the commands for single stages do."""

import json
import logging
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cf4cf_cli.cli import console
from cf4cf_cli.cli.main import EXIT_BUSY, EXIT_FAILED_RUNS, EXIT_OTHER, Failure
from cf4cf_cli.cli.study_options import open_study
from cf4cf_cli.errors import InputError, explain
from cf4cf_cli.wording import counted

if TYPE_CHECKING:
    from cf4cf_cli.study.pipeline import Pipeline, Step
    from cf4cf_cli.study.progress import Problem
    from cf4cf_cli.study.study import Study

log = logging.getLogger(__name__)

PROBLEMS_SHOWN = 10


def run_stage(stage: str | None, quiet: bool, as_json: bool, **options: Any) -> None:
    """Bring one stage up to date or, given None, all."""
    if sys.stderr.isatty() and not quiet:
        options |= {"track": console.bar, "download_bars": True}
    study = open_study(**options)
    from cf4cf_cli.study.pipeline import NotReady
    from cf4cf_cli.study.progress import problems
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
        found = problems(study, [it for it in SCORING_STAGES if stage in (None, it.name)])
        if as_json or not quiet:
            _print_result(study, steps, found, as_json)
    if failed := [problem for problem in found if problem.status == "failed"]:
        remedy = f"`--retry-failed` redoes them; see {study.log_file}"
        raise Failure("\n".join([*problem_lines(failed), remedy]), EXIT_FAILED_RUNS)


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
        with study.held(), console.logging_to(study.log_file, quiet):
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


def _repeated_options(options: dict[str, Any]) -> str:
    words = ["-c", str(options["config"])]
    for name in ("results", "data", "mirror"):
        if options[name] not in (None, Path(name)):
            words += [f"--{name}", str(options[name])]
    return shlex.join(words + [word for override in options["overrides"] for word in ("--set", override)])


def _print_result(study: "Study", steps: list["Step"], found: list["Problem"], as_json: bool) -> None:
    results = study.read("evaluate") if any(step.stage == "evaluate" for step in steps) else None
    if results:  # only then is pandas needed
        from cf4cf_cli.cli.summary import summarise, summary_json
    if as_json:
        described = {
            "name": study.config.name,
            "folder": str(study.folder),
            "stages": [step._asdict() for step in steps],
            "problems": [problem._asdict() for problem in found],
        }
        click.echo(json.dumps(described | (summary_json(results) if results else {}), indent=2))
        return
    if results:
        click.echo(summarise(results) + "\n")
    for line in problem_lines([problem for problem in found if problem.status == "skipped"]):
        click.echo(line)
    click.echo(f"In {study.options.results / study.config.name}:")
    for step in steps:
        named = ", ".join(step.outputs[:2]) + f" and {len(step.outputs) - 2} more" * (len(step.outputs) > 2)
        click.echo(f"  {step.stage:<13} {step.outcome:<11} {named}".rstrip())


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
