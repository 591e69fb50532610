"""What the scores rest on: the datasets and their credits, and the runs."""

import pandas as pd

from cf4cf_cli.report.exhibits import LONGEST_OPEN_TABLE, Exhibit, Section, Table, numbers, words
from cf4cf_cli.report.study_view import StudyView
from cf4cf_cli.units import show_duration
from cf4cf_cli.wording import counted, listed

_SIZES = ("users", "items", "ratings")

_STAGES = {"baselevel": "full data", "subsample": "sample"}


def datasets_section(study: StudyView) -> Section:
    datasets = study.datasets
    parts: list[Exhibit | str] = []
    has_families = datasets["family"].nunique() < len(datasets)
    if has_families:
        parts.append(_families(datasets))
    if len(datasets):
        parts.append(_datasets(datasets, is_folded=has_families and len(datasets) > LONGEST_OPEN_TABLE))
    if (datasets["credit"] != "").any():
        parts.append(_credits(datasets))
    introduction = (
        "A family is a group of datasets from one source, which tend to favour the same algorithms."
    )
    return Section("datasets", "The datasets", introduction, parts or ["No dataset is described."])


def _families(datasets: pd.DataFrame) -> Table:
    ends = {f"{size}_{end}": (size, end) for size in _SIZES for end in ("min", "max")}
    data = datasets.groupby("family").agg(datasets=("family", "size"), **ends).reset_index()
    columns = [words("Family", data["family"]), numbers("Datasets", data["datasets"])]
    for size in _SIZES:
        columns.append(numbers(size.capitalize(), map(_span, data[f"{size}_min"], data[f"{size}_max"]), str))
    caption = "The smallest and largest sizes within each family, as in Table 1 of the 2018 paper."
    return Table("families", "The families", caption, columns, data)


def _span(least: float, most: float) -> str:
    return "" if pd.isna(least) else " to ".join(dict.fromkeys(f"{end:,.0f}" for end in (least, most)))


def _datasets(datasets: pd.DataFrame, is_folded: bool) -> Table:
    density = datasets["ratings"] / (datasets["users"] * datasets["items"])
    columns = [
        words("Dataset", datasets.index),
        words("Family", datasets["family"]),
        words("Feedback", datasets["feedback"]),
        words("Origin", datasets["generated"].map({True: "generated", False: ""})),
        *(numbers(size.capitalize(), datasets[size], "{:,.0f}".format) for size in _SIZES),
        numbers("Density", 100 * density, "{:.3g}%".format),
    ]
    caption = "As in Table 1 of the 2016 paper. Density is the share of user and item pairs that are rated."
    data = (
        datasets.drop(columns=["protocol", "reading"])
        .assign(density=density)
        .astype(dict.fromkeys(_SIZES, "Int64"))
        .reset_index()
    )
    return Table("datasets", "Each dataset", caption, columns, data, is_folded=is_folded)


def _credits(datasets: pd.DataFrame) -> Table:
    data = datasets.loc[datasets["credit"] != "", ["credit"]].reset_index()
    names = data.groupby("credit", sort=False)["dataset"].agg(lambda its: listed(its, most=3))
    columns = [words("Datasets", names), words("Credit", names.index)]
    return Table("credits", "Credits", "Cite these sources when you publish results.", columns, data)


def runs_section(study: StudyView) -> Section:
    runs = study.runs
    if runs.empty:
        return Section("runs", "The runs", "", ["These tables hold no record of the runs behind them."])
    failed, skipped = (runs[runs["status"] == status] for status in ("failed", "skipped"))
    gap = "Such a run leaves a gap, which the means and the tests leave out."
    kinds = (
        ("Failed runs", failed, "reason", f"Runs that raised an error or passed a limit. {gap}"),
        ("Skipped runs", skipped, "reason", f"Runs that were not started, and why. {gap}"),
        ("Model notes", runs[runs["note"] != ""], "note", "These runs have a result, with a caveat."),
    )
    parts: list[Exhibit | str] = [_runs_table(*kind) for kind in kinds if len(kind[1])]
    seconds = runs[["fit_seconds", "eval_seconds"]].sum().sum()
    introduction = (
        f"A run is one algorithm on one fold of a dataset or of its sample. Of {counted(len(runs), 'run')}, "
        f"{f'{len(failed):,}' if len(failed) else 'none'} failed and "
        f"{f'{len(skipped):,}' if len(skipped) else 'none'} {'was' if len(skipped) < 2 else 'were'} skipped."
    )
    if seconds:
        introduction += f" One after another, they take {show_duration(seconds)}."
    return Section("runs", "The runs", introduction, parts)


def _runs_table(title: str, runs: pd.DataFrame, text: str, caption: str) -> Table:
    groups = runs.groupby(["dataset", "stage", text], sort=False)["algorithm"]
    rows = groups.agg(algorithms=lambda names: listed(names.unique(), most=6), runs="size").reset_index()
    columns = [
        words("Dataset", rows["dataset"]),
        words("On", rows["stage"].replace(_STAGES)),
        words("Algorithms", rows["algorithms"]),
        numbers("Runs", rows["runs"]),
        words(text.capitalize(), rows[text]),
    ]
    data = runs[["stage", "dataset", "algorithm", "fold", text]]
    return Table(title, title, caption, columns, data)
