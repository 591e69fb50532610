"""Time and memory on generated, skewed data of the papers' largest shapes: `python -m benchmarks.scale`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil

from benchmarks.commands import study_seconds, write_csv
from cf4cf_cli.datasets.generated import Recipe

# More rows are drawn than ratings are wanted, since repeated pairs merge.
SHAPES = {
    "movielens-20m": (Recipe(users=138_000, items=27_000, ratings=25_400_000, groups=4), None),
    "amazon-clothing": (Recipe(users=3_100_000, items=1_100_000, ratings=5_700_000, skew=0.7), 10_000),
}
ALGORITHMS = ["BPRMF", "WBPRMF", {"use": "SMRMF", "params": {"margin": 0}}, "WRMF", "MostPopular"]
STAGES = ["fetch", "baselevel", "subsample", "metafeatures"]


@contextmanager
def peak_memory() -> Iterator[list[int]]:
    """The most bytes that this process's descendants hold together, with shared pages counted once."""
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            with suppress(psutil.Error):
                family = psutil.Process().children(recursive=True)
                peak[0] = max(peak[0], sum(process.memory_full_info().pss for process in family))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


@click.command(help=__doc__)
@click.argument("shapes", nargs=-1, type=click.Choice(list(SHAPES)))
def main(shapes: tuple[str, ...]) -> None:
    for name in shapes or SHAPES:
        whole, test_users = SHAPES[name]
        tenth = whole.model_copy(update={"users": whole.users // 10, "ratings": whole.ratings // 10})
        for recipe in tenth, whole:
            with TemporaryDirectory() as folder:
                ratings = recipe.generate()
                path = write_csv(ratings, Path(folder, "rows.csv"))
                split = {"kind": "holdout", "test_fraction": 0.1}
                baselevel = {
                    "algorithms": ALGORITHMS,
                    "metrics": ["ndcg", "auc"],
                    "split": split,
                    "positives": "all",
                    "max_test_users": test_users,
                }
                config = {
                    "name": "scale",
                    "datasets": [{"name": name, "path": path.name}],
                    "baselevel": baselevel,
                }
                with peak_memory() as peak:
                    seconds = study_seconds(config, Path(folder), STAGES, jobs=2)
                click.echo(
                    f"{name}, {ratings.shape}: one fold takes {seconds:.1f} s and {peak[0] / 1e9:.1f} GB"
                )


if __name__ == "__main__":
    main()
