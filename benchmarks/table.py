"""The CSV of every timing, and its summary in Markdown."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from benchmarks.timing import OURS, Timing

COLUMNS = ["part", "work", "case", "dataset", "tool", "seconds", "clock", "memory_gb", "quality", "ratio"]
NUMBERS = ["seconds", "memory_gb", "ratio"]
COMPARED = ["part", "work", "case", "dataset"]


def rows_of(part: str, dataset: str, timings: list[Timing]) -> pd.DataFrame:
    """A peer's `ratio` is its time divided by cf4cf's for the same work and case."""
    ours = {(it.work, it.case): it.seconds for it in timings if it.tool == OURS}
    rows = [
        asdict(it) | {"ratio": None if it.tool == OURS else it.seconds / ours[it.work, it.case]}
        for it in timings
    ]
    table = pd.DataFrame(rows).assign(part=part, dataset=dataset)
    return table[COLUMNS].astype(dict.fromkeys(NUMBERS, float))


def read(path: Path) -> pd.DataFrame:
    types = {name: float if name in NUMBERS else str for name in COLUMNS}
    if not path.exists():
        return pd.DataFrame(columns=COLUMNS).astype(types)
    return pd.read_csv(path, dtype=types, keep_default_na=False, na_values=dict.fromkeys(NUMBERS, ""))


def update(path: Path, rows: pd.DataFrame) -> None:
    """Replace the rows of one part on one dataset, where they stand. The file is never half written."""
    old, key = read(path), ["part", "dataset"]
    is_replaced = (old[key] == rows[key].iloc[0]).all(axis=1).to_numpy()
    place = is_replaced.argmax() if is_replaced.any() else len(old)
    kept = old[~is_replaced]
    draft = path.with_name(f".{path.name}.partial")
    pd.concat([kept[:place], rows, kept[place:]]).to_csv(draft, index=False, float_format="%.4g")
    draft.replace(path)


def lines(rows: pd.DataFrame) -> list[str]:
    """Each timing in words."""
    return [
        f"  {it.work}{it.case and f' ({it.case})'}: {it.tool} {_seconds(it.seconds)}"
        + ("" if pd.isna(it.ratio) else f", {_ratio(it.ratio)} times as long")
        + (it.quality and f"; {it.quality}")
        for it in rows.itertuples()
    ]


def summary(table: pd.DataFrame) -> str:
    """A table of the work that has peers, and then one for each part's other work."""
    has_peers = table.groupby(["part", "work"]).ratio.transform("count") > 0
    tables = [_beside_peers(table[has_peers])] if has_peers.any() else []
    tables += [_alone(rows) for _, rows in table[~has_peers].groupby("part", sort=False)]
    return "\n\n".join(tables)


def _beside_peers(table: pd.DataFrame) -> str:
    """The range of the ratios is over the cases and the datasets, with the fastest peer of each."""
    fastest = table.dropna(subset="ratio").sort_values("ratio").drop_duplicates(COMPARED).sort_index()
    rows = []
    for work, peers in fastest.groupby("work", sort=False):
        ends = dict.fromkeys(map(_ratio, (peers.ratio.min(), peers.ratio.max())))
        rows.append([work, " or ".join(peers.tool.unique()), " to ".join(ends)])
    return _markdown(["work", "against", "times as fast"], rows)


def _alone(table: pd.DataFrame) -> str:
    """Work by dataset, or the other way round if that is narrower."""
    cells = {
        (it.work, it.dataset): _seconds(it.seconds)
        + (f", {it.memory_gb:.1f} GB" if it.memory_gb >= 0.5 else "")
        for it in table.itertuples()
    }
    works, datasets = table.work.unique(), table.dataset.unique()
    if len(datasets) > len(works):
        rows = [[dataset, *(cells.get((work, dataset), "") for work in works)] for dataset in datasets]
        return _markdown(["dataset", *works], rows)
    rows = [[work, *(cells.get((work, dataset), "") for dataset in datasets)] for work in works]
    return _markdown(["work", *(dataset or "takes" for dataset in datasets)], rows)


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _ratio(ratio: float) -> str:
    return f"{ratio:.1f}" if ratio < 9.95 else f"{ratio:.0f}"


def _seconds(seconds: float) -> str:
    if seconds < 0.0995:
        return f"{1000 * seconds:.2g} ms"
    return f"{seconds:.2g} s" if seconds < 9.95 else f"{seconds:.0f} s"
