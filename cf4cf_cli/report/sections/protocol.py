"""How the scores were measured: the split, the test windows, and how each file was read."""

import pandas as pd

from cf4cf_cli.report.exhibits import LONGEST_OPEN_TABLE, Exhibit, Section, Table, group_names, numbers, words
from cf4cf_cli.report.study_view import StudyView
from cf4cf_cli.report.wording import dates, percent
from cf4cf_cli.wording import listed

_IN_TIME = (
    "Each window is scored by models that were trained on the rows before it. Where there are several, a "
    "selector is scored on each but the first, and its trials and landmarkers see only earlier ones."
)


def in_brief(study: StudyView) -> str:
    """For the top of the page: the protocol, if all datasets share one, and the dates that the tests span."""
    protocols, windows = study.datasets["protocol"].unique(), study.windows
    sentences = [protocols[0]] if len(protocols) == 1 else []
    if len(windows):
        span = dates(pd.DataFrame({"start": [windows["start"].min()], "end": [windows["end"].max()]})).iloc[0]
        sentences.append(f"The test windows lie between {span['start']} and {span['end']}.")
    return " ".join(sentences).strip()


def section(study: StudyView) -> Section:
    datasets, windows = study.datasets, study.windows
    parts: list[Exhibit | str] = []
    protocols = datasets["protocol"].unique()
    if not any(protocols):
        introduction = "These tables do not record the split, or how the data was read."
    elif len(protocols) == 1:
        introduction = protocols[0]
    else:
        introduction = "The protocol differs between the datasets."
        parts.append(_protocols(datasets))
    if len(windows):
        introduction += f" {_IN_TIME}"
        parts.append(_windows(windows))
    else:
        introduction += _new_users(study)
    if any(datasets["reading"]):
        parts.append(_reading(datasets))
    return Section("protocol", "The protocol", introduction, parts)


def _new_users(study: StudyView) -> str:
    users = (
        study.rows("runs", stage="baselevel").groupby(["dataset", "fold"])[["test_users", "cold_users"]].max()
    )
    tested, new = users.dropna().sum()
    return f" Of the test users, {percent(new / tested)} have no row to train on." if tested else ""


def _protocols(datasets: pd.DataFrame) -> Table:
    data = datasets["protocol"].replace("", "Not recorded.").reset_index()
    names = data.groupby("protocol", sort=False)["dataset"].agg(lambda its: listed(its, most=6))
    columns = [words("Datasets", names), words("Protocol", names.index)]
    caption = "The split, whether seen items are listed, and which rows count as hits."
    is_folded = len(names) > LONGEST_OPEN_TABLE
    return Table("protocol", "How each dataset is tested", caption, columns, data, is_folded=is_folded)


def _windows(windows: pd.DataFrame) -> Table:
    data, shown = windows.reset_index(), dates(windows)
    columns = [
        group_names("Dataset", data["dataset"]),
        words("From", shown["start"]),
        words("To", shown["end"]),
        numbers("Test users", data["test_users"], "{:,.0f}".format),
        numbers("Returning", 1 - data["new_share"], percent),
        numbers("New", data["new_share"], percent),
    ]
    caption = "Times that have a zone are shown in UTC. A new user has no row to train on before the window."
    is_folded = len(data) > LONGEST_OPEN_TABLE
    return Table("test windows", "The test windows", caption, columns, data, is_folded=is_folded)


def _reading(datasets: pd.DataFrame) -> Table:
    data = datasets.loc[datasets["reading"] != "", ["reading"]].reset_index()
    columns = [words("Dataset", data["dataset"]), words("Columns and dropped rows", data["reading"])]
    caption = "A wrong column spoils every score, so check these first."
    is_folded = data["reading"].str.count("\n").add(1).sum() > LONGEST_OPEN_TABLE
    return Table("reading", "How the data was read", caption, columns, data, is_folded=bool(is_folded))
