"""The options that the study commands share, and the study that they describe."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from cf4cf_cli.study.study import Study

_FOLDER = click.Path(file_okay=False, path_type=Path)
CONFIG_FILE = click.Path(dir_okay=False, path_type=Path)


def _size(context: click.Context, parameter: click.Parameter, given: str | None) -> int | None:
    from cf4cf_cli.units import parse_size

    try:
        return None if given is None else parse_size(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def config_option(**settings: Any) -> Any:
    settings = {"help": "The study's YAML file."} | settings
    return click.option("-c", "--config", type=CONFIG_FILE, required=True, **settings)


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
FORCE = click.option("--force", is_flag=True, help="Do it although it is up to date. Stored runs are kept.")
RUNNING = [
    click.option(
        "--memory", callback=_size, metavar="SIZE", help="For all local runs together, such as 8GB."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Do the runs on this Dask cluster."),
    click.option("--retry-failed", is_flag=True, help="Redo the runs that failed."),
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
