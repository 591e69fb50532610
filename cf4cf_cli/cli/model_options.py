"""The flags of the commands that fit or open a saved model."""

from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Cores to use.  [default: all]"
)
allow_import_option = click.option(
    "--allow-import", multiple=True, metavar="MODULE", help="Let a saved model import this module of yours."
)
quiet_option = click.option(
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, is_quiet: context.meta.update(is_quiet=is_quiet),
    help="Print no notes, only errors, as for cron.",
)


def say(message: str) -> None:
    """Print to stderr, unless the command has `--quiet`."""
    if not click.get_current_context().meta["is_quiet"]:
        click.echo(message, err=True)
