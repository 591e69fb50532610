"""`cf4cf recommend`: advice on a user's own file."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import click

from cf4cf_cli.cli.main import EXIT_OTHER, Failure
from cf4cf_cli.cli.reading_options import from_flags, reading_options
from cf4cf_cli.datasets.reading import ReadOptions, read_files
from cf4cf_cli.errors import InputError
from cf4cf_cli.outputs import ADVICE_PAGE, Output, check_outputs

DEFAULT_LIST_LENGTH = 10
_FILE = click.Path(dir_okay=False, path_type=Path)
_SPLITS = ["auto", "random", "kfold", "holdout", "temporal", "leave-last-out", "given"]


@click.command("recommend")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--budget", metavar="TIME", help="Such as 60s or 5m; 0 runs nothing.  [default: up to 45s]")
@click.option("--task", type=click.Choice(["ranking", "rating"]), help="[default: ranking]")
@click.option("--metric", metavar="NAME", help="[default: ndcg@10, or rmse for the rating task]")
@click.option(
    "--split",
    type=click.Choice(_SPLITS),
    metavar="KIND",
    help="random, temporal or leave-last-out.  [default: temporal if the times allow it]",
)
@click.option("--test", multiple=True, type=_FILE, help="Take the final score on this file's rows.")
@click.option("--test-fraction", type=float, help="The share set aside for the final score.  [default: 0.1]")
@click.option("--folds", type=int, help="For the trials of a random split.  [default: 5]")
@click.option("--positives", metavar="WHICH", help="liked, all, or a least value.  [default: liked]")
@click.option(
    "--exclude-seen/--include-seen",
    default=None,
    help="Whether buying again is ruled out.  [default: exclude]",
)
@click.option("--max-test-users", type=int, metavar="N", help="Rank a sample of the test users.")
@click.option(
    "--selector", metavar="NAME", help="How to choose; cf4cf is the paper's method.  [default: race]"
)
@click.option(
    "--knowledge", type=click.Path(file_okay=False, path_type=Path), help="Learn from this study's results."
)
@click.option("--seed", type=int, help="[default: 1]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--report", type=_FILE, help="Also write the advice as an HTML page.")
@click.option(
    "--top-n", type=click.IntRange(1), metavar="N", help="Items for each user in --output.  [default: 10]"
)
@click.option("--output", type=_FILE, help="Write each user's top items, as .csv, .tsv or .parquet.")
@click.option("--save", type=_FILE, metavar="MODEL", help="Fit the pick on all the rows, and save it.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]")
@click.option("--force", is_flag=True, help="Replace a file that is not an earlier output of the same kind.")
@reading_options
def command(
    files: tuple[Path, ...],
    test: tuple[Path, ...],
    as_json: bool,
    report: Path | None,
    top_n: int | None,
    output: Path | None,
    save: Path | None,
    jobs: int | None,
    force: bool,
    options: ReadOptions,
    **asked: Any,
) -> None:
    """Advise which algorithm to use on a ratings file, from a few well-chosen trials on it.

    Several FILES are read as one dataset. Ctrl-C prints the best so far.

    \b
    Examples:
      cf4cf recommend ratings.csv
      cf4cf recommend orders.xlsx --include-seen --top-n 10 --output lists.csv
      cf4cf recommend ratings.csv --task rating --budget 2m --json
    """
    started = _process_start()
    from cf4cf_cli.advisor.consultation import Consultation
    from cf4cf_cli.advisor.knowledge import knowledge_for
    from cf4cf_cli.advisor.request import Request
    from cf4cf_cli.cli.advice_text import advice_text
    from cf4cf_cli.serving.fitting import check_savable, fit_model
    from cf4cf_cli.serving.list_files import lists_output, write_lists
    from cf4cf_cli.serving.model_file import MODEL
    from cf4cf_cli.serving.settings import FitSettings

    request = from_flags(Request, asked)
    if top_n and not output:
        raise InputError("--top-n needs --output FILE to write the lists to")
    inputs = [*files, *test, *filter(None, [asked["knowledge"]])]
    page = Output(report, ADVICE_PAGE, inputs, force) if report else None
    lists = lists_output(output, inputs, force) if output else None
    saved = Output(save, MODEL, inputs, force) if save else None
    outputs = [it for it in (page, lists, saved) if it]
    check_outputs(*outputs)
    base = knowledge_for(request)
    for configuration in base.portfolio.values() if saved else ():
        check_savable(configuration)
    reading = read_files(files, options, test)
    consultation = Consultation(reading.events, request, base, started)
    advice = consultation.advise(_show_progress)
    _show_progress(None)
    answer = advice.to_dict() | {"reading": reading.describe()}
    text = json.dumps(answer, indent=2) if as_json else advice_text(advice, reading)
    click.echo(text, err=any(it.is_stdout for it in outputs))
    if advice.stopped == "interrupted":
        unwritten = "".join(f"; {it.path} was not written" for it in outputs)
        raise Failure(f"interrupted{unwritten}", EXIT_OTHER)
    if page:
        _write_page(answer, page)
    if lists or saved:
        pick = next(candidate for candidate in consultation.candidates if candidate.name == advice.algorithm)
        settings = FitSettings(
            config=pick,
            positives=request.positives,
            exclude_seen=request.exclude_seen,
            seed=request.seed,
            for_later_time=request.split not in ("random", "kfold", "holdout"),
        )
        model = fit_model(reading, settings, options, answer, jobs)
        if saved:
            model.save(saved)
            click.echo(f"Saved {pick.name} to {saved.path}.", err=True)
        if lists:
            click.echo(write_lists(model, lists, top_n or DEFAULT_LIST_LENGTH, jobs), err=True)


def _process_start() -> float:
    """On the clock of `time.monotonic`. Starting up is all computing, and the budget covers it too."""
    return time.monotonic() - min(time.process_time(), 1)


def _show_progress(running: str | None) -> None:
    """One line on a terminal, written over each time."""
    if sys.stderr.isatty():
        click.echo("\r\033[K" + (f"running {running} ..." if running else ""), nl=False, err=True)


def _write_page(answer: dict[str, Any], page: Output) -> None:
    from cf4cf_cli.report.advice_report import write_advice

    with page.writing() as draft:
        write_advice(answer, draft)
