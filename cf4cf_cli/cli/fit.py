"""`cf4cf fit`: fit one algorithm on all the rows of a file, and save the model."""

from pathlib import Path
from typing import Any

import click

from cf4cf_cli.cli.data_command import DataCommand
from cf4cf_cli.cli.model_options import FILE, allow_import_option, jobs_option, quiet_option, say
from cf4cf_cli.cli.reading_options import reading_options
from cf4cf_cli.datasets.reading import ReadOptions, read_files
from cf4cf_cli.outputs import Output, check_outputs


@click.command("fit", cls=DataCommand)
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--use",
    required=True,
    metavar="WHAT",
    help="An algorithm's name, a config entry as JSON, the output of `recommend --json`, or a saved model.",
)
@click.option("--save", required=True, type=FILE, metavar="MODEL", help="Where to write the model.")
@click.option("--positives", metavar="WHICH", help="liked, all, or a least value.  [default: liked]")
@click.option(
    "--exclude-seen/--include-seen",
    default=None,
    help="Whether buying again is ruled out.  [default: exclude]",
)
@click.option("--horizon", metavar="PERIOD", help="How long the lists stay in use, such as 30d.")
@click.option("--seed", type=int, help="[default: 1]")
@jobs_option
@allow_import_option
@click.option("--force", is_flag=True, help="Replace a file that is not a model.")
@quiet_option
@reading_options
def command(
    files: tuple[Path, ...],
    use: str,
    save: Path,
    jobs: int | None,
    allow_import: tuple[str, ...],
    force: bool,
    options: ReadOptions,
    **settings: Any,
) -> None:
    """Fit one algorithm on all the rows, and save the model for `cf4cf predict`.

    Advice or a saved model also gives the settings, and how to read FILES. Options override those.

    \b
    Examples:
      cf4cf fit orders.csv --use EASE --save shop.cf4cf
      cf4cf fit orders.csv --use shop.cf4cf --save shop.cf4cf
    """
    from cf4cf_cli.serving.fitting import check_savable, fit_model
    from cf4cf_cli.serving.model_file import MODEL, is_model
    from cf4cf_cli.serving.settings import parse_use

    given = {key: value for key, value in settings.items() if value is not None}
    chosen = parse_use(use, allow_import).overridden(given, options)
    inputs = list(files)
    if chosen.path and chosen.path.is_file() and not is_model(chosen.path):  # a model may replace itself
        inputs.append(chosen.path)
    output = Output(save, MODEL, inputs, force)
    check_outputs(output)
    check_savable(chosen.settings.config)
    reading = read_files(files, chosen.reading)
    model = fit_model(reading, chosen.settings, chosen.read_options, chosen.advice, jobs)
    model.save(output)
    for note in filter(None, [*reading.notes, model.recommender.note]):
        say(f"Note: {note}.")
    size = "{users:,} users and {items:,} items".format(**model.about["data"])
    say(f"Saved {chosen.settings.config.name}, fitted on {size}, to {save}.")
