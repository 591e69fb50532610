"""The flags that say how a user's file is tested, for `recommend` and `compare`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cf4cf_cli.outputs import Kind, Output, table_starting_with

if TYPE_CHECKING:
    import pandas as pd

FILE = click.Path(dir_okay=False, path_type=Path)
USER_SCORES = Kind(
    "a table of users' scores from cf4cf", table_starting_with("user", "recommender", "window")
)

_SPLITS = ["auto", "random", "kfold", "holdout", "temporal", "rolling", "leave-last-out", "given"]
_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "--horizon": (
        "How long lists stay in use, such as 30d.  [default: from the data]",
        {"metavar": "PERIOD"},
    ),
    "--cut": ("Test on the rows at or after it, such as 2024-06-01 (UTC).", {"metavar": "DATE"}),
    "--windows": (
        "How many windows to test.  [default: 1, or more if few users return]",
        {"type": int, "metavar": "N"},
    ),
    "--exclude-seen/--include-seen": ("Whether buying again is ruled out.  [default: exclude]", {}),
    "--metric": (
        "Repeatable; the first decides.  [default: ndcg@10, or rmse]",
        {"multiple": True, "metavar": "NAME"},
    ),
    "--task": ("[default: ranking]", {"type": click.Choice(["ranking", "rating"])}),
    "--split": (
        "random, temporal or leave-last-out.  [default: in time if there are times]",
        {"type": click.Choice(_SPLITS), "metavar": "KIND"},
    ),
    "--test": ("Test on this file's rows.", {"multiple": True, "type": FILE}),
    "--test-fraction": ("The share of the rows to test on.  [default: about 0.1]", {"type": float}),
    "--positives": ("liked, all, or a least value.  [default: liked]", {"metavar": "WHICH"}),
    "--max-test-users": ("Rank a sample of the test users.", {"type": int, "metavar": "N"}),
    "--seed": ("[default: 1]", {"type": int}),
    "--jobs": ("Runs at a time.  [default: the cores]", {"type": int, "metavar": "N"}),
    "--per-user": ("Write each test user's scores, as .csv, .tsv or .parquet.", {"type": FILE}),
    "--force": ("Replace a file that is not an earlier output of the same kind.", {"is_flag": True}),
}


def backtest_options(command: Callable[..., Any]) -> Callable[..., Any]:
    click.option("--json", "as_json", is_flag=True, help="Print JSON.")(command)
    for flag, (text, settings) in reversed(_FLAGS.items()):
        click.option(flag, default=None, help=text, **settings)(command)
    return command


def write_user_scores(table: "pd.DataFrame", output: Output) -> None:
    from cf4cf_cli.formulas import defused

    suffix = output.path.suffix.lower()
    with output.writing() as draft:
        if suffix == ".parquet":
            table.to_parquet(draft, index=False)
        else:
            safe = table.assign(**{name: table[name].map(defused) for name in ("user", "recommender")})
            safe.to_csv(draft, sep="\t" if suffix == ".tsv" else ",", index=False)
