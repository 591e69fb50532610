"""Help in two parts, for the commands that read a user's file."""

import click

from cf4cf_cli.datasets.reading.options import ReadOptions


class DataCommand(click.Command):
    """Lists the options on reading apart, as they outnumber the command's own and are seldom needed."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, is_on_reading in ("Options", False), ("How the data is read", True):
            params = (
                it for it in self.get_params(ctx) if (it.name in ReadOptions.model_fields) == is_on_reading
            )
            with formatter.section(title):
                formatter.write_dl([record for it in params if (record := it.get_help_record(ctx))])
