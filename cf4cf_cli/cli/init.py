"""`cf4cf init`: a commented config to start from."""

import os
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click
import yaml

from cf4cf_cli.cli.data_command import DataCommand
from cf4cf_cli.cli.reading_options import reading_options
from cf4cf_cli.datasets.events import Events
from cf4cf_cli.datasets.reading import ReadOptions, read_files
from cf4cf_cli.datasets.splits import Split
from cf4cf_cli.errors import InputError
from cf4cf_cli.hashing import digest
from cf4cf_cli.outputs import CONFIG, Output, check_outputs
from cf4cf_cli.study.config import check_name

_EXAMPLES = ("filmtrust", "amazon-garden", "opentable", "facebook-books", "gowalla", "coat")
_SPLITS = {
    "rolling": "{kind: rolling, windows: 3}  # tests on the latest periods; `horizon: 30d` sets their length",
    "temporal": "{kind: temporal}  # tests on all that follows one cut in time",
    "kfold": "{kind: kfold, folds: 5}  # at random; data with times is better served by {kind: rolling}",
}
_UNDATED_ALGORITHMS = ("MostPopular", "ItemKNN", "RP3beta", "iALS", "BPRMF")
_DATED_ALGORITHMS = ("MostPopular", "Trending", "Sequential", "ItemKNN", "RP3beta", "iALS", "Blend")
_COMMON_STEMS = ("study", "config", "cf4cf", "experiment")  # these tell no project from another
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
{algorithms}
    # - {{name: EASE-500, use: EASE, params: {{regularization: 500}}}}
  metrics: [ndcg@10, {second_metric}]
  split: {split}
  positives: liked  # ratings above the middle of the scale; or all, or a least rating

# Landmarkers are the same algorithms' scores on a sample of each dataset.
subsample: {{fraction: 0.1, by: user}}

meta:
  selectors: [average-rank, landmarkers, knn-lr, cf4cf]

evaluate:
  holdout: [dataset, family]  # what a selector may not learn from when it is judged
"""


class _Dataset(NamedTuple):
    lines: str  # its entry in the config
    split: str  # the kind that suits it best


def _checked_name(_context: click.Context, _option: click.Parameter, given: str | None) -> str | None:
    try:
        return None if given is None else check_name(given)
    except InputError as error:
        raise click.BadParameter(str(error)) from None


@click.command("init", cls=DataCommand)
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
@click.option(
    "--name",
    callback=_checked_name,
    metavar="NAME",
    help="Of the study and its results folder.  [default: one that is the project's own]",
)
@click.option(
    "--split",
    type=click.Choice(list(_SPLITS)),
    help="For all FILES.  [default: in time, if a file has times]",
)
@click.option("--force", is_flag=True, help="Overwrite a config that is there.")
@reading_options
def command(
    files: tuple[Path, ...],
    output: Path,
    name: str | None,
    split: str | None,
    force: bool,
    options: ReadOptions,
) -> None:
    """Write a commented config with a dataset for each of FILES, or else with a few public datasets.

    Each file is read first, so that the config runs as it is. Files with times are split in time.
    A study has one split, so if other files have no times, those get a second config, NAME-undated.yaml.

    \b
    Example:
      cf4cf init orders.csv reviews.xlsx -o shop.yaml && cf4cf run -c shop.yaml
    """
    config = Output(output, CONFIG, files, force, make_folder=True)
    config.check()
    name = name or _default_name(config)
    folder = Path() if config.is_stream else output.parent
    datasets = [_dataset(file, label, folder, options, split) for label, file in _named(files).items()]
    datasets = datasets or [_Dataset(f"  - {example}", split or "kfold") for example in _EXAMPLES]
    dated = [it for it in datasets if it.split != "kfold"]
    undated = [it for it in datasets if it.split == "kfold"]
    studies = [(config, name, dated or undated)]
    if dated and undated:
        if config.is_stream:
            raise InputError(
                "only some of the files have times, which takes two configs; "
                "name a file in --output, or split them all at random with --split kfold"
            )
        second = replace(config, path=output.with_stem(f"{output.stem}-undated"))
        check_outputs(config, second)
        studies.append((second, f"{name}-undated", undated))
    for study in studies:
        _write(*study)
    if dated and undated:
        click.echo(
            "The files with times are split in time, and the others have a study of their own.\n"
            "For one study that splits them all at random, add --split kfold."
        )


def _write(config: Output, name: str, datasets: list[_Dataset]) -> None:
    kinds = {it.split for it in datasets}
    split = "temporal" if "temporal" in kinds else kinds.pop()
    lines = "\n".join(it.lines for it in datasets)
    # A blend orders only the top of each list, which AUC would hold against it.
    algorithms, metric = (
        (_UNDATED_ALGORITHMS, "auc") if split == "kfold" else (_DATED_ALGORITHMS, "recall@10")
    )
    text = _TEMPLATE.format(
        name=_flow([name])[1:-1],
        datasets=lines,
        algorithms="\n".join(f"    - {it}" for it in algorithms),
        second_metric=metric,
        split=_SPLITS[split],
    )
    with config.writing() as draft:
        draft.write_text(text, encoding="utf-8")
    if not config.is_stream:
        path = shlex.quote(str(config.path))
        click.echo(f"Wrote {config.path}, for results in results/{name}. Next: cf4cf run -c {path}")


def _default_name(config: Output) -> str:
    """Name a study after its config or, if that has a common name, after the place where it is.

    Studies of one name write over each other's tables, and several projects may share a results folder.
    """
    path = (Path("study.yaml") if config.is_stream else config.path).resolve()
    stem, folder = (
        "-".join(re.findall(r"\w+", text))[:40].strip("-") for text in (path.stem, path.parent.name)
    )
    return stem if stem and stem.lower() not in _COMMON_STEMS else f"{folder or 'study'}-{digest(path)[:6]}"


def _named(files: tuple[Path, ...]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for file in dict.fromkeys(files):
        name = stem = file.name.split(".")[0] or file.name
        copy = 1
        while name in named:
            name = f"{stem}-{(copy := copy + 1)}"
        named[name] = file
    return named


def _dataset(file: Path, name: str, folder: Path, options: ReadOptions, split: str | None) -> _Dataset:
    reading = read_files([file], options)
    best = _best_split(reading.events)
    if best == "kfold" and split not in (None, "kfold"):
        raise InputError(f"{file} has no times to split by; name their column, or leave out --split")
    users, items, ratings = reading.events.shape
    comments = [f"{users:,} users, {items:,} items, {ratings:,} ratings", *reading.describe()[1:]]
    path = Path(os.path.relpath(file.parent.resolve() / file.name, folder.resolve())).as_posix()
    entry = {"name": name, "path": path, **options.model_dump(mode="json", exclude_defaults=True)}
    lines = [*(f"  # {comment}" for comment in comments), f"  - {_flow(entry)}"]
    return _Dataset("\n".join(lines), split or best)


def _best_split(events: Events) -> str:
    if events.times is None or events.times.min() == events.times.max():
        return "kfold"
    try:
        Split.model_validate({"kind": "rolling", "windows": 3}).divide(events, 0, 0)
    except InputError:  # too few times for three windows
        return "temporal"
    return "rolling"


def _flow(value: Any) -> str:
    return yaml.safe_dump(
        value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**6
    ).strip()
