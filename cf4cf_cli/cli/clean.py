"""`cf4cf clean`."""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cf4cf_cli.cli.study import config_option, holding, open_study, study_options
from cf4cf_cli.errors import InputError
from cf4cf_cli.wording import counted

if TYPE_CHECKING:
    from cf4cf_cli.study.cleaning import Unneeded

LABELS_SHOWN = 20


@click.command("clean")
@study_options(
    click.option("--yes", is_flag=True, help="Delete without asking."),
    config=config_option(multiple=True, help="A config to keep the runs of. Give each that shares the name."),
)
def command(config: tuple[Path, ...], yes: bool, quiet: bool, as_json: bool, **options: Any) -> None:
    """Clear the stored runs that none of the given configs needs, showing them first.

    Only the studies that the configs name are touched. Without --yes or a terminal to ask on, nothing is
    deleted.

    \b
    Examples:
      cf4cf clean -c study.yaml
      cf4cf clean -c study.yaml -c study-5-folds.yaml --yes
    """
    by_folder = defaultdict(list)
    for path in config:
        study = open_study(path, **options)
        if not study.folder.exists():
            raise InputError(f"{study.folder} does not exist, so there is nothing to clean; check --results")
        by_folder[study.folder].append(study)
    from cf4cf_cli.files import remove
    from cf4cf_cli.study.cleaning import find_unneeded

    shown, described = not (quiet or as_json), []
    for folder, versions in by_folder.items():
        with holding(versions[0], quiet):
            unneeded = find_unneeded(versions)
            if shown:
                click.echo(_describe(folder, unneeded))
            may_ask = shown and sys.stdin.isatty()
            deleted = bool(unneeded) and (yes or (may_ask and click.confirm("Delete them?")))
            for entry in unneeded if deleted else []:
                remove(entry.path)
        if shown and unneeded:
            click.echo("Deleted." if deleted else "Nothing was deleted; --yes deletes them.")
        described.append(
            {"folder": folder, "deleted": deleted, "unneeded": [it._asdict() for it in unneeded]}
        )
    if as_json:
        click.echo(json.dumps(described, indent=2, default=str))


def _describe(folder: Path, unneeded: list["Unneeded"]) -> str:
    from cf4cf_cli.units import show_size

    if not unneeded:
        return f"{folder} holds nothing that is not needed."
    kinds = ", ".join(counted(count, kind) for kind, count in Counter(it.kind for it in unneeded).items())
    lines = [f"Not needed in {folder}: {kinds} ({show_size(sum(it.bytes for it in unneeded))})"]
    labels = sorted(Counter(it.label for it in unneeded if it.kind == "run").items())
    lines += [f"  {label}: {counted(count, 'run')}" for label, count in labels[:LABELS_SHOWN]]
    if len(labels) > LABELS_SHOWN:
        lines.append(f"  and {len(labels) - LABELS_SHOWN:,} more; --json lists them all")
    return "\n".join(lines)
