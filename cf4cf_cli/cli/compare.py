"""`cf4cf compare`: anyone's lists and any algorithms, on the same future rows."""

import json
from pathlib import Path
from typing import Any

import click

from cf4cf_cli.cli.backtest_options import USER_SCORES, backtest_options, write_user_scores
from cf4cf_cli.cli.data_command import DataCommand
from cf4cf_cli.cli.main import EXIT_FAILED_RUNS, Failure
from cf4cf_cli.cli.model_options import allow_import_option
from cf4cf_cli.cli.reading_options import from_flags, reading_options
from cf4cf_cli.datasets.reading import ReadOptions, read_files, read_table
from cf4cf_cli.errors import InputError
from cf4cf_cli.outputs import check_outputs, table_output


@click.command("compare", cls=DataCommand)
@click.argument("file", type=click.Path(path_type=Path))
@click.argument("lists", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--use",
    multiple=True,
    metavar="ALGORITHM",
    help="Repeatable: a name, a config entry as JSON, advice as JSON, or a saved model to refit at the cut.",
)
@allow_import_option
@backtest_options
@reading_options
def command(
    file: Path,
    lists: tuple[Path, ...],
    use: tuple[str, ...],
    allow_import: tuple[str, ...],
    test: tuple[Path, ...],
    as_json: bool,
    per_user: Path | None,
    force: bool,
    options: ReadOptions,
    **asked: Any,
) -> None:
    """Score files of LISTS and algorithms on the rows of FILE that follow a cut in time.

    A file of lists has the columns user, item, and rank or score, and needs --cut to say when it was made.
    Algorithms are fitted on the rows before the cut. Options that you leave out come from the first saved
    model or advice.

    \b
    Examples:
      cf4cf compare orders.csv production.csv --cut 2024-06-01 --use SLIM
      cf4cf compare orders.csv --use shop.cf4cf --use Trending --metric recall@20
    """
    from cf4cf_cli.advisor.comparison import compare, read_options_for
    from cf4cf_cli.advisor.outside_lists import OutsideLists
    from cf4cf_cli.advisor.request import TestRequest
    from cf4cf_cli.serving.model_file import is_model
    from cf4cf_cli.serving.settings import parse_use

    for path in lists:
        if path.is_file() and is_model(path):
            raise InputError(f"{path} is a saved model, not a file of lists; give it as --use {path}")
    request = from_flags(TestRequest, asked)
    uses = [parse_use(given, allow_import) for given in use]
    inputs = [file, *lists, *test, *(it.path for it in uses if it.path)]
    scores = table_output(per_user, USER_SCORES, inputs, force) if per_user else None
    check_outputs(scores)
    side_options = ReadOptions(encoding=options.encoding)
    outside = [
        OutsideLists.from_table(read_table(path, side_options), path.stem, str(path)) for path in lists
    ]
    reading = read_files([file], read_options_for(uses, options), test)
    comparison = compare(reading.events, outside, uses, request, reading.describe())
    text = json.dumps(comparison.to_dict(), indent=2) if as_json else comparison
    click.echo(text, err=bool(scores and scores.is_stdout))
    if scores and comparison.per_user:
        write_user_scores(comparison.per_user(), scores)
    if failed := [entry.name for entry in comparison.results if entry.reason]:
        raise Failure(f"{', '.join(failed)} failed", EXIT_FAILED_RUNS)
