"""What a reader should know before trusting the findings."""

import numpy as np

from cf4cf_cli.report.study_view import StudyView
from cf4cf_cli.report.wording import as_sentence, listed, metric_name
from cf4cf_cli.wording import counted

_FEW_DATASETS = 10


def generated_data(study: StudyView) -> str:
    datasets = study.datasets
    generated = datasets.index[datasets["generated"]]
    if generated.empty:
        return ""
    if len(generated) == len(datasets):
        return "All data in this study is generated, so the findings say nothing about real data."
    return f"The findings mix real data with generated data: {listed(generated)}."


def caveats(study: StudyView) -> list[str]:
    return [*_sample(study), *(_runs(study) if len(study.runs) else _gaps(study)), *_notes(study)]


def _sample(study: StudyView) -> list[str]:
    count, families = len(study.datasets), study.datasets["family"].value_counts()
    sentences = []
    if study.rows("standings").empty:
        sentences.append("There is no evaluation in these tables, so nothing is judged.")
    if 1 < count < _FEW_DATASETS:
        sentences.append(f"With only {counted(count, 'dataset')}, a real difference can pass for noise.")
    if len(families) < count and len(study.rows("comparisons")):
        sentences.append(
            "The tests count the datasets of a family as independent, so they overstate how sure a "
            f"difference is. The largest family, {families.index[0]}, has {families.iloc[0]} of the {count}."
        )
    return sentences


def _runs(study: StudyView) -> list[str]:
    runs, sentences = study.runs, []
    for happened, rows in (
        ("failed", runs[runs["status"] == "failed"]),
        ("had to be skipped", runs[runs["status"] == "skipped"]),
        ("came with a note from the model", runs[runs["note"] != ""]),
    ):
        if len(rows):
            algorithms, datasets = (listed(rows[name].unique(), most=3) for name in ("algorithm", "dataset"))
            sentences.append(
                f"{len(rows):,} of {counted(len(runs), 'run')} {happened}: {algorithms}, on {datasets}."
            )
    return sentences


def _gaps(study: StudyView) -> list[str]:
    """For imported tables, which do not say why a result is missing."""
    counts = [
        f"{gaps:,} of {known.utilities.size:,} on {metric_name(metric)}"
        for metric, known in study.results.items()
        if (gaps := np.isnan(known.utilities).sum())
    ]
    return [f"Some results are missing: {listed(counts, most=7)}."] if counts else []


def _notes(study: StudyView) -> list[str]:
    sentences = []
    for (selector, note), metrics in study.rows("notes").groupby(["selector", "note"], sort=False)["metric"]:
        names = [metric_name(metric) for metric in metrics.unique() if metric]
        text = note if len(names) in (0, len(study.results)) else f"{note} ({', '.join(names)})"
        sentences.append(f"{selector}: {text}." if selector else as_sentence(text))
    return sentences
