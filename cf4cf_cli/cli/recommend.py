"""`cf4cf recommend`: advice on a user's own file."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from cf4cf_cli.cli.backtest_options import FILE, USER_SCORES, backtest_options, write_user_scores
from cf4cf_cli.cli.data_command import DataCommand
from cf4cf_cli.cli.main import EXIT_OTHER, Failure
from cf4cf_cli.cli.reading_options import from_flags, reading_options
from cf4cf_cli.datasets.reading import ReadOptions, read_files
from cf4cf_cli.errors import InputError
from cf4cf_cli.outputs import ADVICE_PAGE, LISTS, Output, check_outputs, table_output

DEFAULT_LIST_LENGTH = 10


@click.command("recommend", cls=DataCommand)
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--save", type=FILE, metavar="MODEL", help="Fit the pick on all the data, and save it.")
@click.option("--output", type=FILE, help="Write each user's top items, as .csv, .tsv or .parquet.")
@click.option(
    "--top-n", type=click.IntRange(1), metavar="N", help="Items for each user in --output.  [default: 10]"
)
@click.option("--report", type=FILE, help="Also write the advice as an HTML page.")
@click.option("--budget", metavar="TIME", help="A limit on the wait, such as 60s or 5m; 0 runs nothing.")
@backtest_options
@click.option("--folds", type=int, help="For the trials of a random split.  [default: 5]")
@click.option(
    "--selector", metavar="NAME", help="How to choose; cf4cf is the paper's method.  [default: race]"
)
@click.option(
    "--knowledge", type=click.Path(file_okay=False, path_type=Path), help="Learn from this study's results."
)
@reading_options
def command(
    files: tuple[Path, ...],
    test: tuple[Path, ...],
    as_json: bool,
    report: Path | None,
    top_n: int | None,
    output: Path | None,
    save: Path | None,
    per_user: Path | None,
    force: bool,
    options: ReadOptions,
    **asked: Any,
) -> None:
    """Advise which algorithm to use on a log or a ratings file, from trials on it.

    Dated rows are tested in time. Several FILES are read as one dataset. Ctrl-C prints the best so far.

    \b
    Examples:
      cf4cf recommend orders.csv --horizon 30d --save shop.cf4cf
      cf4cf recommend orders.xlsx --include-seen --top-n 10 --output lists.csv
      cf4cf recommend ratings.csv --task rating --budget 2m --json
    """
    started = _process_start()
    from cf4cf_cli.advisor.advisor import Advisor
    from cf4cf_cli.advisor.knowledge import KnowledgeBase
    from cf4cf_cli.advisor.request import Request
    from cf4cf_cli.serving.fitting import check_savable, fit_model
    from cf4cf_cli.serving.list_files import write_lists
    from cf4cf_cli.serving.model_file import MODEL
    from cf4cf_cli.serving.settings import parse_use

    request = from_flags(Request, asked)
    if top_n and not output:
        raise InputError("--top-n needs --output FILE to write the lists to")
    inputs = [*files, *test, *filter(None, [request.knowledge])]
    page = Output(report, ADVICE_PAGE, inputs, force) if report else None
    lists = table_output(output, LISTS, inputs, force) if output else None
    saved = Output(save, MODEL, inputs, force) if save else None
    scores = table_output(per_user, USER_SCORES, inputs, force) if per_user else None
    outputs = [it for it in (page, lists, saved, scores) if it]
    check_outputs(*outputs)
    base = KnowledgeBase.load(request.knowledge) if request.knowledge else None
    for configuration in base.portfolio.values() if base and saved else ():
        check_savable(configuration)
    reading = read_files(files, options, test)
    with _progress_bar() as progress:
        advice = Advisor(reading.events, request, started, base).advise(reading.describe(), progress)
    answer = advice.to_dict() | {"read_options": options.to_dict()}
    click.echo(json.dumps(answer, indent=2) if as_json else advice, err=any(it.is_stdout for it in outputs))
    if advice.stopped == "interrupted":
        unwritten = "".join(f"; {it.path} was not written" for it in outputs)
        raise Failure(f"interrupted{unwritten}", EXIT_OTHER)
    if page:
        from cf4cf_cli.report.advice_report import write_advice

        with page.writing() as draft:
            write_advice(answer, draft)
    if scores and advice.per_user:
        write_user_scores(advice.per_user(), scores)
    if lists or saved:
        model = fit_model(reading, parse_use(answer).settings, options, answer, request.jobs)
        if saved:
            model.save(saved)
            click.echo(f"Saved {advice.algorithm} to {saved.path}.", err=True)
        if lists:
            click.echo(write_lists(model, lists, top_n or DEFAULT_LIST_LENGTH, request.jobs), err=True)


def _process_start() -> float:
    """On the clock of `time.monotonic`. Starting up is all computing, and a budget covers it too."""
    return time.monotonic() - min(time.process_time(), 1)


@contextmanager
def _progress_bar() -> Iterator[Callable[[float, str], None]]:
    """On a terminal, the share of the race's work that is done, and what is running."""
    if not sys.stderr.isatty():
        yield lambda share, name: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # no thread, since workers are forked
    with tqdm(total=1.0, bar_format="{percentage:3.0f}% {bar:30} [{elapsed}] {desc}", leave=False) as bar:

        def show(share: float, name: str) -> None:
            bar.n = share
            bar.set_description_str(name)

        yield show
