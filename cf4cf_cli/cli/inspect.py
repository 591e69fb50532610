"""`cf4cf inspect`: how a file is read, and what is in it."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import numpy as np

from cf4cf_cli.cli.reading_options import reading_options
from cf4cf_cli.datasets.reading import Reading, ReadOptions, read_files
from cf4cf_cli.metalevel.metafeatures import SUMMARIES, TIME_FEATURES, compute_metafeatures, time_metafeatures
from cf4cf_cli.serving.description import describe_model
from cf4cf_cli.serving.model_file import is_model


@click.command("inspect")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@reading_options
def command(files: tuple[Path, ...], as_json: bool, options: ReadOptions) -> None:
    """Show how a ratings file is read, its statistics and its metafeatures; or describe a saved model.

    Several FILES are read as one dataset. Options are needed only where a message asks for one.

    \b
    Examples:
      cf4cf inspect ratings.csv
      cf4cf inspect export.xlsx --user-column Account --value-column none
    """
    if len(files) == 1 and files[0].is_file() and is_model(files[0]):
        click.echo(describe_model(files[0], as_json))
        return
    reading = read_files(files, options)
    facts = _facts(reading)
    click.echo(json.dumps(facts, indent=2) if as_json else _text(reading, facts))


def _facts(reading: Reading) -> dict[str, Any]:
    ratings = reading.events
    return {
        **ratings.shape._asdict(),
        "duplicates": reading.duplicates,
        "rating_min": reading.value_range[0],
        "rating_max": reading.value_range[1],
        "feedback": ratings.feedback,
        "scale": ratings.rating_scale,
        "first_time": None if ratings.times is None else _moment(ratings.times.min()),
        "last_time": None if ratings.times is None else _moment(ratings.times.max()),
        "dropped": reading.dropped,
        "files": [asdict(file) for file in reading.files],
        "metafeatures": compute_metafeatures(ratings),
        "time_metafeatures": time_metafeatures(ratings),
    }


def _moment(microseconds: int) -> str:
    return str(np.datetime64(int(microseconds), "us").astype("datetime64[s]"))


def _text(reading: Reading, facts: dict[str, Any]) -> str:
    features = facts["metafeatures"]
    lines = reading.describe()
    if unused := list(dict.fromkeys(name for file in reading.files for name in file.unused)):
        lines.append(f"unused columns: {', '.join(unused[:20])}{', ...' * (len(unused) > 20)}")
    lines.append("")
    for side, prefix in (("users", "U.count"), ("items", "I.count")):
        low, median, high = (features[f"{prefix}.{summary}"] for summary in ("min", "median", "max"))
        lines.append(
            f"{side:<8}{facts[side]:>12,}   {low:,.0f} to {high:,.0f} ratings each, median {median:g}"
        )
    lines.append(
        f"{'ratings':<8}{facts['ratings']:>12,}   {100 * (1 - features['sparsity']):.3g}% of all pairs"
    )
    if facts["first_time"]:
        lines.append(f"{'times':<10}{facts['first_time']} to {facts['last_time']} UTC".replace("T", " ", 2))
    prefixes = [name.removesuffix(".max") for name in features if name.endswith(".max")]
    units = "ratings rescaled to 1-5" if facts["feedback"] == "explicit" else "log2(1 + count)"
    lines += ["", f"metafeatures, of {units}", " " * 8 + "".join(f"{prefix:>10}" for prefix in prefixes)]
    for summary in SUMMARIES:
        lines.append(f"{summary:<8}" + "".join(f"{features[f'{p}.{summary}']:>10.4g}" for p in prefixes))
    if in_time := facts["time_metafeatures"]:
        lines += ["", "metafeatures of time, over the last three windows"]
        lines += [
            f"{name.removeprefix('time.').replace('_', ' '):<18}{in_time[name]:>6.1%}"
            for name in TIME_FEATURES
        ]
    return "\n".join(lines)
