"""The runs that gave no result, and what the models had to say of those that did."""

import pandas as pd

from cf4cf_cli.report.exhibits import Exhibit, Section, Table, numbers, words
from cf4cf_cli.report.study_view import StudyView
from cf4cf_cli.report.wording import listed
from cf4cf_cli.units import show_duration
from cf4cf_cli.wording import counted

_STAGES = {"baselevel": "full data", "subsample": "sample"}


def section(study: StudyView) -> Section:
    runs = study.runs
    if runs.empty:
        return Section("runs", "The runs", "", ["These tables hold no record of the runs behind them."])
    failed, skipped = (runs[runs["status"] == status] for status in ("failed", "skipped"))
    gap = "Such a run leaves a gap, and is not counted as a loss."
    kinds = (
        ("Failed runs", failed, "reason", f"Runs that raised an error or passed a limit. {gap}"),
        ("Skipped runs", skipped, "reason", f"Runs that were not started, and why. {gap}"),
        ("Model notes", runs[runs["note"] != ""], "note", "These runs have a result, with a caveat."),
    )
    parts: list[Exhibit | str] = [_table(*kind) for kind in kinds if len(kind[1])]
    seconds = runs[["fit_seconds", "eval_seconds"]].sum().sum()
    introduction = (
        f"A run is one algorithm on one fold of a dataset or of its sample. Of {counted(len(runs), 'run')}, "
        f"{f'{len(failed):,}' if len(failed) else 'none'} failed and "
        f"{f'{len(skipped):,}' if len(skipped) else 'none'} {'was' if len(skipped) < 2 else 'were'} skipped."
    )
    if seconds:
        introduction += f" One after another, they take {show_duration(seconds)}."
    return Section("runs", "The runs", introduction, parts)


def _table(title: str, runs: pd.DataFrame, text: str, caption: str) -> Table:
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
