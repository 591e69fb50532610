"""`cf4cf predict`: lists or ratings from a saved model."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cf4cf_cli.cli.data_command import DataCommand
from cf4cf_cli.cli.model_options import FILE, allow_import_option, jobs_option, quiet_option, say
from cf4cf_cli.cli.reading_options import reading_options
from cf4cf_cli.datasets.reading import Reading, ReadOptions, read_files
from cf4cf_cli.errors import InputError
from cf4cf_cli.outputs import LISTS, STDOUT, check_outputs, table_output
from cf4cf_cli.wording import counted

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from cf4cf_cli.serving.model import Model

_ITEM_FILES = ("items", "exclude_items")
_CLASHES = {
    "similar": ("users", "history", "pairs", "why"),
    "pairs": ("users", "items", "exclude_items", "top_n", "why"),
}


@click.command("predict", cls=DataCommand)
@click.argument("model_path", metavar="MODEL", type=FILE)
@click.option("--users", type=FILE, help="List for these users: an id on each line, or a table.")
@click.option("--history", type=FILE, help="List for the users of these events: visitors, or newer events.")
@click.option("--items", type=FILE, help="List only these items.")
@click.option("--exclude-items", type=FILE, help="Never list these items.")
@click.option("--similar", is_flag=True, help="A list for each item, not for each user.")
@click.option("--pairs", type=FILE, help="Predict the ratings of these users and items.")
@click.option("--titles", type=FILE, help="A table by item, whose columns join the lists.")
@click.option("--why", is_flag=True, help="Say why each item is listed.")
@click.option("--top-n", type=click.IntRange(1), metavar="N", help="Items in each list.  [default: 10]")
@click.option("--output", type=FILE, help="A .csv, .tsv or .parquet file.  [default: stdout]")
@jobs_option
@allow_import_option
@click.option("--force", is_flag=True, help="Replace a file that is not an earlier output of the same kind.")
@quiet_option
@reading_options
def command(
    model_path: Path,
    similar: bool,
    why: bool,
    top_n: int | None,
    output: Path | None,
    jobs: int | None,
    allow_import: tuple[str, ...],
    force: bool,
    options: ReadOptions,
    **files: Path | None,
) -> None:
    """List each user's best items from a saved model, with no data file and no refit.

    An unknown user gets the model's fallback. The options on reading are for --history, which is otherwise
    read as the model's own data was.

    \b
    Examples:
      cf4cf predict shop.cf4cf --top-n 10 --output lists.csv
      cf4cf predict shop.cf4cf --history today.csv --items in-stock.txt --why
      cf4cf predict shop.cf4cf --similar --titles products.csv
    """
    from cf4cf_cli.serving.list_files import RATINGS, SIMILAR, Writer
    from cf4cf_cli.serving.listing import Listing, allowed_items
    from cf4cf_cli.serving.model import Model
    from cf4cf_cli.serving.side_files import read_ids, read_pairs, read_titles

    _check_usage(files | {"similar": similar, "why": why, "top_n": top_n}, options)
    kind = SIMILAR if similar else RATINGS if files["pairs"] else LISTS
    target = table_output(output or STDOUT, kind, [model_path, *filter(None, files.values())], force)
    check_outputs(target)
    model = Model.load(model_path, allow_import)
    writer = Writer(model, target, jobs, read_titles(files["titles"], model) if files["titles"] else {})
    history = _read_history(files["history"], model, options) if files["history"] else None
    if path := files["pairs"]:
        pairs = read_pairs(path, model)
        _note_unknown(path, pairs[0].unique(), "user", model, "they are predicted as new users", history)
        _note_unknown(path, pairs[1].unique(), "item", model, "they are predicted as new items")
        say(writer.ratings(*pairs, model.ratings(*pairs, history)))
        return
    allowed, denied = (_item_codes(files[name], model, name == "exclude_items") for name in _ITEM_FILES)
    listing = Listing(model.recommender, top_n or 10, allowed_items(model.recommender, allowed, denied), why)
    users = None
    if path := files["users"]:
        users = read_ids(path, "user", model)
        _note_unknown(path, users, "user", model, "they get the list for new users", history)
    elif files["history"] and not history:
        users = model.recommender.train.all_rows.user_ids[:0]
    say(writer.similar(listing) if similar else writer.users(listing, model.audience(users, history)))


def _check_usage(given: dict[str, object], options: ReadOptions) -> None:
    for name, others in _CLASHES.items():
        for other in others:
            if given[name] and given[other]:
                raise InputError(f"--{name} does not go with --{other.replace('_', '-')}; remove one of them")
    if options.model_fields_set and not given["history"]:
        flag = min(options.model_fields_set).replace("_", "-")
        raise InputError(f"--{flag} says how to read --history; give that, or remove --{flag}")


def _read_history(path: Path, model: "Model", options: ReadOptions) -> Reading | None:
    history = model.read_history(partial(read_files, [path]), options)
    if history is None:
        say(f"Note: {path} has no usable rows, so it adds nothing.")
        return None
    for reason, count in history.dropped.items():
        say(f"Note: left out {counted(count, 'row')} of {path} with {reason}.")
    _note_unknown(path, history.item_ids, "item", model, "their rows are left out")
    if not model.recommender.reads_histories:
        say(f"Note: {model.settings.config.name} takes no history, so it only rules items out.")
    return history


def _item_codes(path: Path | None, model: "Model", may_be_empty: bool) -> "np.ndarray | None":
    from cf4cf_cli.serving.side_files import read_ids

    if path is None:
        return None
    return _note_unknown(path, read_ids(path, "item", model, may_be_empty), "item", model, "they are ignored")


def _note_unknown(
    path: Path, ids: "pa.Array", role: str, model: "Model", outcome: str, history: Reading | None = None
) -> "np.ndarray":
    """Return the ids' codes. A user in `history` is not counted as unknown."""
    from cf4cf_cli.serving.audience import codes_of

    codes = codes_of(ids, getattr(model.recommender.train.all_rows, f"{role}_ids"))
    is_unknown = (codes < 0) & (history is None or codes_of(ids, history.user_ids) < 0)
    if count := int(is_unknown.sum()):
        example = ids[int(is_unknown.argmax())].as_py()[:60]
        say(
            f"Note: the model does not know {count:,} of the {len(ids):,} {role}s in {path}, "
            f"such as {example!r}; {outcome}."
        )
    return codes
