"""`cf4cf init`: a commented config to start from."""

import os
import re
from pathlib import Path
from typing import Any

import click
import yaml

from cf4cf_cli.cli.reading_options import reading_options
from cf4cf_cli.datasets.reading import ReadOptions, read_files
from cf4cf_cli.outputs import CONFIG, Output

_EXAMPLES = ("filmtrust", "amazon-garden", "opentable", "facebook-books", "gowalla", "coat")
_TEMPLATE = """\
# A cf4cf study. Paths are relative to this file. `cf4cf list` shows the names that it can use.
name: {name}  # results go to a folder of this name
seed: 1

# Selectors learn from the other datasets, so they need several. Add public ones by name: `- filmtrust`.
# A dataset can also have a `family`, a `k_core`, a `max_ratings` and any option of `cf4cf inspect`.
datasets:
{datasets}

baselevel:
  task: ranking  # or rating, which needs explicit ratings, and its own algorithms and metrics
  algorithms:
    - MostPopular
    - ItemKNN
    - RP3beta
    - iALS
    - BPRMF
    # - {{name: EASE-500, use: EASE, params: {{regularization: 500}}}}
  metrics: [ndcg@10, auc]
  split: {{kind: kfold, folds: 5}}  # or {{kind: holdout}}; with times, also {{kind: temporal}}
  positives: liked  # ratings above the middle of the scale; or all, or a least rating

# Landmarkers are the same algorithms' scores on a sample of each dataset.
subsample: {{fraction: 0.1, by: user}}

meta:
  selectors: [average-rank, landmarkers, knn-lr, cf4cf]

evaluate:
  holdout: [dataset, family]  # what a selector may not learn from when it is judged
"""


@click.command("init")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    "-c",
    "--config",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    default="study.yaml",
    show_default=True,
    help="Where to write the config; '-' prints it.",
)
@click.option("--force", is_flag=True, help="Overwrite a config that is there.")
@reading_options
def command(files: tuple[Path, ...], output: Path, force: bool, options: ReadOptions) -> None:
    """Write a commented config with a dataset for each of FILES, or else with a few public datasets.

    Each file is read first, so that the config runs as it is.

    \b
    Example:
      cf4cf init orders.csv reviews.xlsx -o shop.yaml && cf4cf run -c shop.yaml
    """
    config = Output(output, CONFIG, files, force, make_folder=True)
    config.check()
    entries = [_entry(file, name, output.parent, options) for name, file in _named(files).items()]
    name = "-".join(re.findall(r"\w+", output.stem))[:40].strip("-") or "study"
    text = _TEMPLATE.format(
        name=_flow([name])[1:-1], datasets="\n".join(entries or (f"  - {name}" for name in _EXAMPLES))
    )
    with config.writing() as draft:
        draft.write_text(text, encoding="utf-8")
    if not config.is_stream:
        click.echo(f"Wrote {output}. Next: cf4cf run -c {output}")


def _named(files: tuple[Path, ...]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for file in dict.fromkeys(files):
        name = stem = file.name.split(".")[0] or file.name
        copy = 1
        while name in named:
            name = f"{stem}-{(copy := copy + 1)}"
        named[name] = file
    return named


def _entry(file: Path, name: str, folder: Path, options: ReadOptions) -> str:
    reading = read_files([file], options)
    users, items, ratings = reading.events.shape
    comments = [f"{users:,} users, {items:,} items, {ratings:,} ratings", *reading.describe()[1:]]
    path = Path(os.path.relpath(file.parent.resolve() / file.name, folder.resolve())).as_posix()
    entry = {"name": name, "path": path, **options.model_dump(mode="json", exclude_defaults=True)}
    return "\n".join([*(f"  # {comment}" for comment in comments), f"  - {_flow(entry)}"])


def _flow(value: Any) -> str:
    return yaml.safe_dump(
        value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**6
    ).strip()
