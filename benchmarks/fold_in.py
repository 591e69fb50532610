"""How well a visitor is served from a history alone, on a file of ratings.

python -m benchmarks.fold_in FILE
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

import cf4cf_cli
from cf4cf_cli.datasets.reading import read_files

FOLDED_IN = [
    "iALS",
    "BPRMF",
    "implicit.ALS",
    "implicit.BPR",
    "implicit.LMF",
    "BMF",
    "BayesianMF",
    "surprise.SVD",
]


def folding_in(log: pd.DataFrame, names: list[str]) -> Iterator[str]:
    """A fifth of the users are served by the fallback, by 70% of their rows folded in, and by a refit."""
    is_visitor, is_hidden = log.user % 5 == 0, np.random.default_rng(1).random(len(log)) < 0.3
    known, history, hidden = log[~is_visitor], log[is_visitor & ~is_hidden], log[is_visitor & is_hidden]

    def quality(model: Any, given: pd.DataFrame | None) -> str:
        if model.about["task"] == "rating":
            errors = model.predict(hidden.user, hidden.item, history=given) - hidden.rating
            return f"rmse {np.sqrt(np.mean(errors**2)):.3f}"
        lists = model.recommend(hidden.user, history=given)
        return f"precision@10 {len(lists.merge(hidden, on=['user', 'item'])) / len(lists):.3f}"

    for name in names:
        model, refitted = (
            cf4cf_cli.fit(rows, name, positives="all") for rows in (known, pd.concat([known, history]))
        )
        plain = (
            cf4cf_cli.fit(known, "MostPopular", positives="all") if model.about["task"] == "ranking" else None
        )
        cells = (
            quality(plain, history) if plain else quality(model, None),
            quality(model, history),
            quality(refitted, None),
        )
        yield f"| {name} | {' | '.join(cells)} |"


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, path_type=Path))
def main(file: Path) -> None:
    events = read_files([file]).events
    log = pd.DataFrame({"user": events.users, "item": events.items, "rating": events.values})
    click.echo("\n".join(folding_in(log, FOLDED_IN)))


if __name__ == "__main__":
    main()
